import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.manifest.reader import read_manifest
from opp_pack.manifest.variables import Target
from tests.support import config, plan_of, write_tree

CLEAN = """<?xml version="1.0" encoding="{encoding}"?>
<block name="Ops" install_mod="550">
  <file_info install_path="opp/算子" install_type="run;devel">
    <file value="a" install_softlink="b;c" install_own="root:root"/>
  </file_info>
</block>
"""
SPACED = """<!-- a comment --><block name=" Ops " install_mod=" 550 " xmlns:x="urn:x" x:schema="$(NONE)">
  <file_info install_path=" opp/算子/ " install_type=" run ; devel ;"><!-- <file value="gone"/> -->
    <file value=" a " install_softlink="b ;
                                        c" install_own="root : root"/>
  </file_info>
</block>
"""


def shipped(plan):
    return [(e.path, e.mode, e.owner, e.target, e.scope.types) for e in plan.entries]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.format(encoding="UTF-8").encode("utf-8-sig"),
        CLEAN.format(encoding="UTF-8").replace("\n", "\r\n").encode(),
        CLEAN.format(encoding="UTF-16").encode("utf-16"),
        CLEAN.format(encoding="UTF-8").encode("utf-16"),
        CLEAN.format(encoding="GB2312").encode("gb2312"),
        CLEAN.format(encoding="GBK").encode("gbk"),
        SPACED.encode(),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-saying-utf-8", "gb2312", "gbk", "spaces-and-comments"],
)
def test_a_manifest_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    clean = plan_of(tmp_path / "clean", CLEAN.format(encoding="UTF-8"), {"a": ""})
    assert shipped(plan_of(tmp_path / "other", content, {"a": ""})) == shipped(clean)
    assert [entry.path for entry in clean.entries] == ["b", "c", "opp", "opp/算子", "opp/算子/a"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<file_info></dir_info>", "broken XML: Opening and ending tag mismatch"),
        ('<file_info dst_path="$(ARHC)"/>', "unknown variable $(ARHC)\n  Did you mean ARCH?"),
        ('<block_info><block name="Kernals"/></block_info>', "unknown block Kernals"),
        ("<block_info><block/></block_info>", "<block> needs a name"),
        ('<dir_info install_mod="rwx"><path value="a"/></dir_info>', 'bad mode install_mod="rwx"'),
        ('<dir_info subdir_mod="789"/>', 'bad mode subdir_mod="789"'),
        ('<dir_info install_own="root"/>', 'bad owner install_own="root"'),
        ("<file_info><file/></file_info>", "<file> needs a value"),
        ('<generate_info value="a" generator="version"/>', 'unknown generator "version"'),
        ('<generate_info value="a"><k>1&#10;j=2</k></generate_info>', "the value of <k> must be one line"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_line(tmp_path, body, message):
    with pytest.raises(PackError) as fault:
        plan_of(tmp_path, config(body), blocks={"Kernels": "<block/>"})
    assert str(fault.value).startswith(f"{tmp_path}/ops.xml:3: error: {message}")


def test_faults_in_several_files_are_reported_together(tmp_path):
    body = '<dir_info install_mod="9"/><block_info><block name="A"/></block_info>'
    with pytest.raises(PackError) as faults:
        plan_of(tmp_path, config(body), blocks={"A": '<block>\n<dir_info value="$(X)"/></block>'})
    assert "ops.xml:3: error: bad mode" in str(faults.value)
    assert "module/ascend/A.xml:2: error: unknown variable" in str(faults.value)


@pytest.mark.parametrize("declaration", ['[<!ENTITY e SYSTEM "{0}/secret">]', 'SYSTEM "{0}/dtd"'])
def test_external_entities_are_never_loaded(tmp_path, declaration):
    write_tree(tmp_path, {"secret": "secret", "dtd": '<!ENTITY e "secret">'})
    body = '<generate_info value="out"><k>&e;</k></generate_info>'
    with pytest.raises(PackError, match="External entities are never loaded"):
        plan_of(tmp_path, f"<!DOCTYPE config {declaration.format(tmp_path)}>{config(body)}")


def test_later_attributes_win_and_the_configs_own_do_not_reach_its_blocks(tmp_path):
    body = """<block_info install_mod="401" dst_path="base" install_own="a:a">
        <block name="A" install_mod="402" chip="X"/></block_info>"""
    block = """<block name="A" install_own="b:b" chip="Y"><file_info dst_path="in">
        <file value="inherits"/><file value="own" install_mod="403" chip="Z" dst_path="real:top"/>
        </file_info></block>"""
    plan = plan_of(tmp_path, config(body), {"base/in/inherits": "", "top/own": ""}, blocks={"A": block})
    assert [(e.path, e.mode, e.owner, e.scope.chips, e.scope.types) for e in plan.entries] == [
        ("inherits", 0o402, "b:b", ("X", "Y"), ()),
        ("own", 0o403, "b:b", ("X", "Z"), ()),
    ]


def test_blocks_come_from_the_nearest_module_directory_above(tmp_path):
    files = {
        "module/ascend/A.xml": '<block name="far"/>',
        "p/module/ascend/A.xml": '<block name="near"/>',
        "p/ops/ops.xml": config('<block_info block_conf_path="other"><block name="A"/></block_info>'),
    }
    manifest = read_manifest(str(write_tree(tmp_path, files) / "p/ops/ops.xml"), Target("aarch64"))
    assert manifest.blocks[1].root.attributes["name"] == "near"


def test_variables(tmp_path):
    names = "ARCH TARGET_ENV OS_ARCH OS_NAME OS_VER ARM VERSION ASCEND_VER CUR_VER CUR_VER[2] LOWER_CUR_VER"
    value = "|".join(f"$({name})" for name in [*names.split(), "VERSION_DIR", "TIMESTAMP", "TIMESTAMP_NO"])
    info = "<install_script>share/script/install.sh</install_script>"
    files = {
        "ops.xml": config(f'<dir_info><path value="{value}"/></dir_info>', info),
        "share/version.info": "\ufeffVersion = 8.2.RC1\r\nversion_dir=cann\r\n",
        "version.info": "Version=0",
    }
    write_tree(tmp_path, files)

    def expanded(**given):
        manifest = read_manifest(str(tmp_path / "ops.xml"), Target("x86_64", str(tmp_path), **given))
        return manifest.blocks[0].directories[0].value

    assert expanded() == (
        "x86_64|x86_64-linux|linux-x86_64|linux||aarch64|8.2.RC1|8.2.RC1|8.2.RC1|8.2|8.2.rc1|cann|0|0"
    )
    assert expanded(version="9.0", timestamp="2026_12").endswith("|9.0|9.0|9.0|2026_12|202612")
