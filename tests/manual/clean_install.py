"""Follow the tutorial in clean environments: one with a wheel, and one from a git URL.

It installs every dependency twice, so `make test-install` runs it, and `make test` does not.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from pages import ROOT, steps


def follow_tutorial(source, folder):
    venv.create(folder / "env", with_pip=True)
    python, hanka = (folder / "env" / "bin" / name for name in ("python", "hanka"))
    subprocess.run([python, "-m", "pip", "install", "-q", source], check=True)
    for step, _ in steps("docs/tutorial.md"):
        code = isinstance(step, str) and [python, "-c", f"import hanka\n{step}"]
        for command in [code] if code else ([hanka, *words] for words in step):
            subprocess.run(command, check=True, cwd=folder, timeout=600)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps"]
        subprocess.run([*pip, "--wheel-dir", scratch, ROOT], check=True)
        [wheel] = Path(scratch).glob("*.whl")
        follow_tutorial(wheel, Path(scratch, "from wheel"))
        follow_tutorial(f"git+{ROOT.resolve().as_uri()}", Path(scratch, "from git"))
    print("The tutorial works from a wheel, and from a git URL.")
