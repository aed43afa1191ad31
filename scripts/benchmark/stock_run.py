"""Makes a stock .run of a CANN package that unpacks to 1 GB.

python -m benchmark.stock_run TREE ARCH OUTPUT
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .contests import MAKESELF
from .measuring import shell
from .trees import regular_files

SIZE = 10**9


def make_stock_run(tree: Path, arch: str, output: Path) -> None:
    """It holds as many copies of the tree as come nearest to the size. gzip looks back too little to gain by them."""
    copies = max(round(SIZE / sum(map(os.path.getsize, regular_files(tree)))), 1)
    with tempfile.TemporaryDirectory(dir=output.parent) as directory:
        content, info = Path(directory, "1/opp/built-in"), Path(directory, "1/share/info/ops")
        content.mkdir(parents=True)
        for number in range(copies):
            subprocess.run(["cp", "-a", tree, content / f"copy_{number}"], check=True)
        (info / "script").mkdir(parents=True)
        (info / "version.info").write_text("Version=1.0.0\n")
        (info / "scene.info").write_text(f"arch={arch}\n")
        row = "NA,copy_entity,opp,opp,TRUE,550,NA,all,NA,all,N,FALSE,NA,ops,NA,all"
        (info / "script/filelist.csv").write_text(f"header\n{row}\n")
        shell(MAKESELF.format("stock.run"), Path(directory))
        Path(directory, "stock.run").rename(output)


if __name__ == "__main__":
    make_stock_run(Path(sys.argv[1]).resolve(), sys.argv[2], Path(sys.argv[3]).resolve())
