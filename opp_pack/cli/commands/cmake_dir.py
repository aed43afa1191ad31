"""`opp-pack cmake-dir`."""

from importlib.resources import files

from opp_pack.engine.standalone.console import print_json

from .. import options


def command(json: options.Json = False) -> None:
    """Print the directory of the CMake modules: OppPackCann for a CANN repository, and OppPack for other projects.

    \b
    Examples:
      cmake -B build -DCMAKE_MODULE_PATH="$(opp-pack cmake-dir)"
    """
    directory = str(files("opp_pack") / "cmake")
    if json:
        print_json({"path": directory})
    else:
        print(directory)
