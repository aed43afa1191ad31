"""`opp-pack schema`."""

from opp_pack.manifest import schema
from opp_pack.rendering import render


def command() -> None:
    """Print the XML Schema of manifests and blocks, with which an editor completes and checks them.

    \b
    Example:
      opp-pack schema > manifests/manifest.xsd
    """
    print(render("manifest.xsd.j2", schema=schema), end="")
