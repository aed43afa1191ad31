# Runs the module $module of the zip at the end of the file $engine, with the first Python that will do.
too_old=
for python in "${OPP_PACK_PYTHON:-python3}" python3.15 python3.14 python3.13 python3.12 python3.11 python3.10 \
    python3.9 python3.8 python3.7 python; do
    version=$("$python" -E -S -c 'import sys; print("%d.%d" % sys.version_info[:2])' </dev/null 2>/dev/null) || continue
    case $version in
    2.* | 3.[0-6]) too_old=${too_old:-"$python is Python $version"} ;;
    [3-9].*)
        exec "$python" -I -S -X utf8 -c '
import os, sys, zipimport
class Importer(zipimport.zipimporter):
    def get_filename(self, name):  # the inherited one compiles the module, and then throws the code away
        return "/".join([self.archive, *name.split(".")]) + ("/__init__.py" if self.is_package(name) else ".py")
engine, module, *arguments = sys.argv[1:]
sys.path_hooks.insert(0, Importer)
sys.path.insert(0, os.path.abspath(engine))
try:
    main = __import__("opp_pack.engine.standalone." + module, fromlist=["main"]).main
except Exception as error:
    sys.exit("%s: error: this file is damaged or incomplete (%s)" % (engine, error))
sys.exit(main(engine, arguments))
' "$engine" "$module" "$@"
        ;;
    esac
done
echo "error: this needs Python 3.7 or newer, but ${too_old:-there is no Python on PATH}" >&2
echo "  Debian, Ubuntu:    apt-get install python3" >&2
echo "  openEuler, Fedora: dnf install python3" >&2
echo "  Or set OPP_PACK_PYTHON to the path of one." >&2
exit 1
