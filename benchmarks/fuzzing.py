"""Feed damaged files to the table reader or the model loader, and keep any that break it.

    python benchmarks/fuzzing.py tables --minutes 10
    python benchmarks/fuzzing.py models --minutes 10

A file may be read, or refused with a `HankaError`. Anything else is a finding: another exception,
a crash, more than 10 seconds, or more than 2 GB. File number i is the same in every run.
"""

import argparse
import gzip
import io
import json
import random
import re
import shutil
import subprocess
import sys
import time
import traceback
import warnings
import zipfile
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil
import safetensors.numpy

import hanka
from hanka.io import decoding, source
from hanka.report import terminal, unsupervised_text
from hanka.workflows.read import preview

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))
import kinds  # noqa: E402
import saved_files  # noqa: E402
from tables import shop  # noqa: E402

SECONDS, BYTES = 10, 2e9
TOKENS = [
    *'",;\t|\n\r\0{}[]<>=-%* \ufeff\u202e', "1e999", "nan", "null", "99:99", "0000-00-00", "9" * 40,
    "令和元年", "sep=;\n", "Total", "Note: x", "\\ud800", "2020-01-01T00:00+99:99", "^a.*$",
]  # fmt: skip
ARFF = b"@relation t\n@attribute x real\n@attribute spend {a,b}\n@data\n1.5,a\n?,b\n2,a\n"
WORDED = """size,price,took,week,at,day,spend
45.2m2,Rs. 9500,2h 15m,2021-W02,Fri Apr 12 01:00:00 +0000 2024,20230114,-999
1 ha,2.8万円,1:23.4,2021Q1,2024/04/12 1:00 AM GMT+9,20230115,<5
80 m²,$1.2M,PT1H,Jan-21,05/16/48,20230220,12%
""".encode()
NUMBERS = [0, 1, -1, 2, 255, 2**16, 2**31 - 1, 2**31, 10**9, 2**63, 10**30]
VALUES = [*NUMBERS, 0.5, 1e308, None, True, "", "x", [], {}, {"float": "nan"}, {"items": {}}]


def scrambled(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 16])):
        at = rng.choice(
            [rng.randint(0, len(data)), rng.randint(0, 60), len(data) - rng.randint(0, 60)]
        )
        end, token = at + rng.choice([1, 2, 8, 200]), rng.choice(TOKENS).encode()
        match rng.randrange(7):
            case 0:
                data[at : at + 1] = rng.randbytes(1)
            case 1:
                del data[at:end]
            case 2:
                data[at:at] = token * rng.choice([1, 1, 3, 3_000])
            case 3:
                data[at:at] = data[at:end] * rng.choice([1, 50])
            case 4 if numbers := list(re.finditer(rb"\d+", bytes(data))):
                data[slice(*rng.choice(numbers).span())] = b"%d" % rng.choice(NUMBERS)
            case 5:
                data[at : at + 4] = rng.choice([b"\xff" * 4, b"\xff\xff\xff\x7f", bytes(4)])
            case _:
                data[:] = data[: at if rng.random() < 0.2 else None]
    return bytes(data)


def repacked(data, name, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for member in old.namelist():
            new.writestr(member, (change if member == name else bytes)(old.read(member)))
    return out.getvalue()


@cache
def table_seeds():
    rows = shop(40).with_columns(price=pl.format("¥{},000", "age"), day=pl.lit("13/02/2020 4:05"))
    lines, seeds = rows.write_csv(), []
    for encoding in ("utf-8", "utf-16", "cp932"):
        seeds.append((".csv", f"Title\n\n{lines}Source: us\n".encode(encoding, "replace")))
    seeds += [(".csv", lines.encode()), (".csv", rows.write_csv(separator=";").encode())]
    seeds += [(".jsonl", rows.write_ndjson().encode()), (".json", rows.write_json().encode())]
    for compression in ("uncompressed", "zstd"):
        rows.write_parquet(packed := io.BytesIO(), compression=compression)
        seeds.append((".parquet", packed.getvalue()))
    rows.write_excel(packed := io.BytesIO())
    seeds += [(".xlsx", packed.getvalue())] * 2
    rows.write_ipc(packed := io.BytesIO())
    seeds += [(".feather", packed.getvalue()), (".gz", gzip.compress(lines.encode(), mtime=0))]
    nested = rows.select(pl.struct("age", "city"), pl.concat_list("age", "spend").alias("pair"))
    return [*seeds, (".jsonl", nested.write_ndjson().encode())]


@cache
def saved_seeds():
    seeds = [(".arff", ARFF), *[(".csv", WORDED)] * 10]
    with TemporaryDirectory() as folder:
        for name, (write, _) in saved_files.FILES.items():
            write(path := Path(folder, name))
            if path.is_file() and path.suffix != ".xlsx":
                seeds.append((path.suffix, path.read_bytes()))
    return seeds


def damaged_table(rng):
    suffix, data = rng.choice(rng.choice([table_seeds(), saved_seeds()]))
    if suffix != ".xlsx" or rng.random() < 0.2:
        return suffix, scrambled(data, rng)
    parts = ["worksheets/sheet1"] * 3 + ["sharedStrings", "workbook", "styles"]
    return suffix, repacked(data, f"xl/{rng.choice(parts)}.xml", lambda xml: scrambled(xml, rng))


def read_table(path, rng):
    decoding.BLOCK = rng.choice([300, 4_000_000])
    list(source.open_batches(path, {}, ["spend"]))
    hanka.read(path)
    preview(path)


def edited_manifest(data, rng):
    def places(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    found = list(places(manifest := json.loads(data)))
    (node, key), (donor, other) = rng.choice(found), rng.choice(found)
    if rng.random() < 0.15:
        del node[key]
    else:
        alike = [n[k] for n, k in found if type(n[k]) is type(node[key])]
        picked = rng.choice([rng.choice(VALUES), donor[other], rng.choice(alike)])
        node[key] = json.loads(json.dumps(picked))
    return json.dumps(manifest).encode()


def edited_arrays(data, rng):
    arrays = safetensors.numpy.load(data)
    old = arrays[key := rng.choice(sorted(arrays))].copy()
    one_cell = np.arange(old.size).reshape(old.shape) == rng.randint(0, old.size)
    with np.errstate(all="ignore"):
        odd = np.array(rng.choice([*NUMBERS[:-1], np.nan, np.inf, -1e300]), float).astype(old.dtype)
        arrays[key] = np.ascontiguousarray(
            rng.choice([
                old[:-1], old[:0], old[:1], old.T, old[None], old[::-1], old.ravel(),
                np.concatenate([old, old]), old.astype(rng.choice(["i1", "u8", "f2", "f8", "?"])),
                np.full_like(old, odd), np.zeros((0, rng.choice(NUMBERS[3:9])), old.dtype),
                np.where(one_cell, odd, old),
            ])
        )  # fmt: skip
    return safetensors.numpy.save(arrays)


def damaged_model(rng):
    data = rng.choice(sorted(TESTS.glob("fixtures/*.hanka"))).read_bytes()
    if rng.random() < 0.1:
        return ".hanka", scrambled(data, rng)
    name, edit = rng.choice(
        [("manifest.json", edited_manifest), ("arrays.safetensors", edited_arrays)]
    )
    edit = scrambled if rng.random() < 0.1 else edit
    return ".hanka", repacked(data, name, lambda part: edit(part, rng))


def load_model(path, rng):
    """Load it, and then describe and use it, since a bad part may fail only then."""
    model = hanka.load(path)
    if isinstance(model, hanka.Model):
        list(terminal.of_model(model, brief=False))
        model.explain()
    else:
        unsupervised_text.of_learner(model)
    if not isinstance(model, hanka.MaskedLM):  # Each use would build a transformer.
        kinds.use(type(model).__name__.lower(), model)


TARGETS = {"tables": (damaged_table, read_table), "models": (damaged_model, load_model)}


def work(target, first, folder):
    """Try file after file, leaving word of each for the watcher."""
    warnings.simplefilter("ignore")
    make, use = TARGETS[target]
    for number in count(first):
        suffix, data = make(rng := random.Random(number))
        (path := folder / f"trial{suffix}").write_bytes(data)
        (folder / "next").write_text(f"{number} {path.name}")
        (folder / "next").replace(folder / "current")
        try:
            use(path, rng)
        except hanka.HankaError:
            pass
        except BaseException as error:
            ours = [f for f in traceback.extract_tb(error.__traceback__) if "src" in f.filename]
            where = f"{Path(ours[-1].filename).stem}-{ours[-1].lineno}" if ours else "outside"
            keep(folder, f"{type(error).__name__}-{where}", f"{error}"[:150])


def keep(folder, cause, detail=""):
    number, name = (folder / "current").read_text().split()
    if not (kept := folder / f"found-{cause}{Path(name).suffix}").exists():
        shutil.copy(folder / name, kept)
        print(f"File {number}: {kept.name} {detail!r}", flush=True)


def watch(target, first, folder, minutes):
    end, number, current = time.monotonic() + 60 * minutes, first - 1, folder / "current"
    while time.monotonic() < end:
        current.write_text(f"{number} none")
        run = [
            sys.executable,
            __file__,
            target,
            "--first",
            str(number + 1),
            "--out",
            folder,
            "--work",
        ]
        child, cause = psutil.Popen(run, stderr=subprocess.DEVNULL), ""
        while not cause and time.monotonic() < end:
            time.sleep(0.05)
            if child.poll() is not None:
                cause = "crash"
            elif child.memory_info().rss > BYTES:
                cause = "memory"
            elif time.time() - current.stat().st_mtime > SECONDS:
                cause = "hang"
        if child.poll() is None:
            child.kill()
        child.wait()
        number = int(current.read_text().split()[0])
        if cause:
            keep(folder, f"{cause}-{number}")
    print(f"{number - first + 1:,} files, {len(list(folder.glob('found-*')))} findings in {folder}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--first", type=int, default=0, help="the number of the first file")
    parser.add_argument("--out", type=Path, help="folder for the findings")
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    (folder := args.out or Path("build", "fuzzing", args.target)).mkdir(parents=True, exist_ok=True)
    if args.work:
        work(args.target, args.first, folder)
    else:
        watch(args.target, args.first, folder, args.minutes)


if __name__ == "__main__":
    main()
