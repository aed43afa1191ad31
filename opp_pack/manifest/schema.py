"""The elements and attributes of the manifest format, as one table."""

from typing import NamedTuple


class Element(NamedTuple):
    meaning: str
    attributes: tuple[str, ...] = ()
    children: tuple[str, ...] = ()
    free_children: bool = False  # any child is allowed


# What an entry takes from the elements around it, or states itself.
INHERITED = {
    "dst_path": "The directory in the staging tree.",
    "install_path": "The directory under the prefix.",
    "install_mod": "The mode, in octal.",
    "subdir_mod": "The mode of a copied directory and its subdirectories.",
    "install_own": "The owner, as user:group.",
    "install_type": "The install types that include it: all, run or devel, separated by semicolons.",
    "install_softlink": "Paths under the prefix that become links to it, separated by semicolons.",
    "chip": "The chips that it is for, separated by semicolons.",
    "feature": "The features that include it, separated by semicolons.",
    "optional": "true: it is skipped when it is not staged.",
    "entity": "true: a directory is one unit, and all in it gets install_mod.",
    "configurable": "true: the administrator may edit it.",
    "dereference": "If present, staged links are followed.",
    "rename": "The name that it is staged and installed under.",
    "exclude": "Names that a pattern leaves out, separated by semicolons.",
}
WITHOUT_EFFECT = (
    "src_path",
    "copy_type",
    "file_type",
    "pkg_feature",
    "pkg_mod",
    "pkg_inner_softlink",
    "dependtree",
    "itf_version",
    "block_conf_path",
)
COMMON = (*INHERITED, *WITHOUT_EFFECT)
ATTRIBUTES = {
    "name": "The name of the package or block.",
    "value": "A file's name or a directory's path. On an element that groups them, a label.",
    "generator": "version_header: a C header, in place of key=value lines.",
    **INHERITED,
    **dict.fromkeys((*WITHOUT_EFFECT, "install"), "Without effect."),
}
FLAGS = ("optional", "entity", "configurable")  # on for "true" alone, in any letter case
INSTALL_TYPES = ("all", "run", "devel")

# The children of <package_info>.
SETTINGS = {
    "product_name": "The first part of the package file's name.",
    "chip_name": "The chip in the package file's name.",
    "func_name": "The package's name.",
    "share_info_name": "The package's directory under share/info. Default: func_name.",
    "suffix": "The default output format.",
    "install_script": "The staged path of CANN's own installer. Hooks lie beside it.",
    "help": "Without effect.",
    "cleanup": "Without effect.",
    "version": "Without effect: it names a file, and is not the version.",
}
SWITCHES = {
    "copy_all": "The staging tree has the installed layout, and all of it is installed.",
    "expand_asterisk": "A value with * is a pattern.",
    "parallel": "In filelist.csv, a copy inside a directory's copy becomes a del row.",
    "parallel_limit": "Without effect.",
    "use_move": "Without effect.",
    "check_features": "Without effect.",
    "package_check": "Without effect.",
    "gen_version_info": "Without effect.",
}
SWITCHED_ON = ("t", "true", "y", "yes")
SWITCHED_OFF = ("f", "false", "n", "no")
GENERATORS = ("version_header",)
MODE_ATTRIBUTES = ("install_mod", "subdir_mod")
MODE = "0?[0-7]{3,4}"

_CONTENT = ("file_info", "dir_info", "generate_info", "pkg_softlink", "version_info", "pkg_mod")

# Keyed by name, except that the <block> which includes a block file is "block_info/block".
ELEMENTS = {
    "config": Element("A package.", ("name", *COMMON), ("package_info", "block_info", *_CONTENT)),
    "block": Element("A reusable part of a package.", ("name", *COMMON), _CONTENT),
    "package_info": Element("The package's identity and switches.", (), (*SETTINGS, *SWITCHES)),
    "block_info": Element("Blocks to include.", COMMON, ("block",)),
    "block_info/block": Element("Includes module/ascend/NAME.xml.", ("name", *COMMON)),
    "file_info": Element("Files or directories to install.", ("value", *COMMON), ("file",)),
    "file": Element("A staged file or directory.", ("value", *COMMON)),
    "dir_info": Element("Directories to create.", ("value", *COMMON), ("path",)),
    "path": Element("A path under the prefix.", ("value", *COMMON)),
    "generate_info": Element("A file made from keys and values.", ("value", "generator", *COMMON), (), True),
    "pkg_softlink": Element("Links inside the package.", ("value", *COMMON), ("path",)),
    "version_info": Element("Without effect.", ("install", *COMMON), (), True),
    "pkg_mod": Element("Without effect.", ("value", *COMMON), (), True),
    **{name: Element(meaning) for name, meaning in (SETTINGS | SWITCHES).items()},
}


def child_key(parent: str, tag: str) -> str:
    """The key in ELEMENTS of a child of the element with the key `parent`."""
    return key if (key := f"{parent}/{tag}") in ELEMENTS else tag
