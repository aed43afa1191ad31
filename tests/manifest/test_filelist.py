import csv
import hashlib

from opp_pack.engine.archive.contents import read
from tests.support import config, plan_of

ATTRIBUTES = 'install_mod="550" install_type="all" install_own="$username:$usergroup"'


def table(plan, *columns, **options):
    rows = csv.DictReader(plan.filelist(**options).table().decode().splitlines())
    return [" ".join(row[column] for column in columns) for row in rows]


def test_rows(tmp_path):
    body = """<file_info value="libs" dst_path="." install_path="$(TARGET_ENV)" feature="b;a" chip="X">
        <file value="d" subdir_mod="750" install_softlink="compat/d"/>
        <file value="e" entity="true" install_type="devel"/><file value="ini" configurable="True"/>
        </file_info><dir_info value="dirs"><path value="compat"/></dir_info>"""
    stage = {"d/f": "", "e/f": "", "ini": "x"}
    plan = plan_of(tmp_path, config(body, attributes=ATTRIBUTES), stage, arch="aarch64")
    owner, digest = r"\\$username:\\$usergroup", hashlib.sha256(b"x").hexdigest()
    assert plan.filelist().table().decode().splitlines()[1:] == [
        f"dirs,mkdir,NA,compat,TRUE,550,{owner},all,NA,all,YY,FALSE,NA,ops,NA,all",
        f"d,mkdir,NA,aarch64-linux/d,TRUE,750,{owner},all,NA,a;b,Y,FALSE,NA,ops,NA,X",
        f"libs,copy,./d,aarch64-linux/d,TRUE,550,{owner},all,compat/d,a;b,Y,FALSE,NA,ops,NA,X",
        f"libs,copy_entity,./e,aarch64-linux/e,FALSE,550,{owner},devel,NA,a;b,Y,FALSE,NA,ops,NA,X",
        f"libs,copy,./ini,aarch64-linux/ini,TRUE,550,{owner},all,NA,a;b,Y,TRUE,{digest},ops,NA,X",
        f"libs,del,NA,aarch64-linux/d/f,TRUE,550,{owner},all,compat/d,a;b,N,FALSE,NA,ops,NA,X",
        f"NA,copy,share/info/ops/RECORD,share/info/ops/RECORD,FALSE,550,{owner},all,NA,all,N,FALSE,NA,ops,NA,all",
    ]
    assert plan.filelist().record() == b"aarch64-linux/d\ncompat/d\naarch64-linux/e\naarch64-linux/ini\n"


def test_with_parallel_a_nested_copy_becomes_a_del_row(tmp_path):
    body = '<file_info><file value="d"/><file value="f" dst_path="d" install_path="d"/></file_info>'
    plan = plan_of(tmp_path, config(body, "<parallel>t</parallel>"), {"d/f": ""})
    assert table(plan, "operation", "relative_path_in_pkg")[:-1] == [
        "mkdir NA",
        "copy d",
        "del d/f",
        "del NA",
    ]


def test_a_path_that_canns_scripts_would_split_or_expand_gets_no_row(tmp_path):
    body = '<file_info value="a, b"><file value="d" install_softlink="l l;l"/><file value="x*"/></file_info>'
    stage = dict.fromkeys(["d/a b", "d/a,b", "d/*", "d/a\nb/c", "d/$(x)", "d/plain", "x*"], "")
    plan = plan_of(tmp_path, config(body), stage)
    columns = ("module", "relative_install_path", "softlink")
    assert table(plan, *columns)[:-1] == ["d d NA", "a__b d l", "a__b d/plain l"]
    assert "a__b x* NA" in table(plan, *columns, as_written=True)


def test_a_manifest_that_names_the_table_gets_it_unstaged(tmp_path):
    plan = plan_of(tmp_path, config('<file_info><file value="filelist.csv"/></file_info>'))
    assert read(plan.entries[0]) == plan.filelist().table()


def test_the_record_has_the_links_to_directories_once(tmp_path):
    body = '<dir_info><path value="a/lib64" install_softlink="lib64"/></dir_info>' * 2
    assert plan_of(tmp_path, config(body), {}).filelist().record() == b"lib64\n"
