"""Times the commands on files that opp-pack did not build: a stock .run of 1 GB and a published wheel."""

from .measuring import Run

WHEEL = "fbgemm-ascend==1.5.0"  # the largest that we know: 177 MB in 2,500 files, for three chips

_PLATFORM = "--platform manylinux_2_34_aarch64 --python-version 3.11"


def stock_runs(arch: str, no_root: str) -> list[Run]:
    """`no_root` is a command that empties the directory `root`."""
    prepare = f"(test -e stock.run || python -m benchmark.stock_run 1 {arch} stock.run) && {no_root}"
    return [
        Run("install", f"opp-pack install stock.run --arch {arch} --prefix root/cann && sync", prepare, ours=True),
        Run("makeself, check and unpack", "sh stock.run --noexec --nox11 --target root && sync", prepare),
    ]


def wheel_runs() -> list[Run]:
    prepare = f"(test -d wheel || python -m pip download --quiet --no-deps {_PLATFORM} -d wheel {WHEEL})"
    return [Run(words, f"opp-pack {words} wheel/*.whl", prepare, ours=True) for words in ("list", "ops list")]
