"""Sphinx's settings. `make docs` builds the site."""

import sys
from pathlib import Path

from hanka import __version__ as release  # noqa: F401

sys.path.insert(0, str(Path(__file__).parent))

project = "hanka"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "reference"]
html_theme = "furo"
html_show_copyright = False
default_role = "code"
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
