"""Where a .run installs: a vendor's as CANN's own does, and any inside an image."""

import os
import subprocess
import sys

import pytest

from tests.support import (
    CURRENT_PYTHON,
    DIRECTORY,
    NOBODY,
    Link,
    as_user,
    mode,
    needs_root,
    python,
    snapshot,
    write_tree,
)

LIBRARY = "vendors/acme/op_api/lib/lib.so"
CANN = {"cann/opp/built-in": DIRECTORY, "cann/share/info": DIRECTORY}
CANN_8 = {"8.2.RC1/opp/built-in": DIRECTORY, "latest/opp": Link("../8.2.RC1/opp")}


@pytest.fixture
def top(tmp_path):
    return write_tree(tmp_path / "top", {})


@pytest.fixture
def run(packages, top):
    """Calls a version of a vendor's .run. In flags and variables, @ stands for `top`."""

    def call(*flags, version="1", files=None, status=0, **variables):
        package = packages.build(files or {f"opp/{LIBRARY}": version}, version, suffix="run")
        environment = {"PATH": os.defpath, "OPP_PACK_PYTHON": sys.executable, "HOME": str(top)}
        environment |= {f"ASCEND_{name}_PATH": value.replace("@", str(top)) for name, value in variables.items()}
        command = [package, *(flag.replace("@", str(top)) for flag in flags)]
        done = subprocess.run(command, env=environment, cwd=top, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    return call


def installed(top):
    return [path.removesuffix(f"/{LIBRARY}") for path in snapshot(top) if path.endswith(LIBRARY)]


@pytest.mark.parametrize(
    "flags, variables, place, is_listed",
    [
        ([], {"OPP": "@/cann/opp/"}, "cann/opp", True),
        (["--quiet", "--install-path=@/mine"], {"OPP": "@/cann/opp", "CUSTOM_OPP": "@/other"}, "mine", False),
        (["--install-path=@/cann/opp"], {}, "cann/opp", False),
        (["--install-path=@/cann"], {}, "cann", False),
        (["--quiet"], {"OPP": "@/cann/opp", "CUSTOM_OPP": "@/mine"}, "mine", False),
        ([], {"OPP": "@/cann/opp", "CUSTOM_OPP": "@/a/vendors/x:@/a/vendors/y/op_api/lib:@/copied:"}, "cann/opp", True),
        ([], {"CUSTOM_OPP": "@/a/vendors/x:@/mine"}, "mine", False),
        ([], {"OPP": "@/cann/opp", "CUSTOM_OPP": "@/a/vendors/x:@/b/vendors/acme/"}, "b", False),
        (["--full"], {"OPP": "@/cann/opp", "CUSTOM_OPP": "@/mine"}, "cann/opp", True),
        (["--full", "--install-path=@"], {}, "cann/opp", True),
        (["--full", "--install-path=@/mine"], {}, "mine", False),
    ],
)
def test_a_vendor_is_installed_where_the_call_says_and_found_there_again(run, top, flags, variables, place, is_listed):
    write_tree(top, {**CANN, "copied/op_impl": DIRECTORY})
    said = run(*flags, **variables)
    assert installed(top) == [place] and (top / place / "vendors/config.ini").exists() == is_listed
    assert (f"source {top}/{place}/vendors/acme/bin/set_env.bash" in said) != is_listed
    run("--uninstall", *(flag for flag in flags if flag != "--full"), **variables)
    assert not (top / place / "vendors").exists()


@pytest.mark.parametrize("variables, message", [({}, "is not set"), ({"OPP": "@/gone"}, "is not a directory")])
def test_without_cann_a_vendor_is_not_put_where_nothing_would_load_it(run, top, variables, message):
    assert message in run(status=1, CUSTOM_OPP="@/vendors/x", **variables)
    assert os.listdir(top) == []


@pytest.mark.parametrize("step", [1, -1])
def test_two_calls_that_name_one_directory_upgrade_each_other(run, top, step):
    write_tree(top, CANN)
    first, second = [{"OPP": "@/cann/opp"}, {"CUSTOM_OPP": "@/cann/opp/vendors/acme"}][::step]
    run(files={f"opp/{LIBRARY}": "1", "opp/vendors/acme/old": ""}, **first)
    run(version="2", **second)
    assert sorted(os.listdir(top / "cann/opp/vendors/acme")) == ["bin", "op_api"]
    assert (top / "cann/opp/vendors/config.ini").read_text() == "load_priority=acme\n"
    assert len(list(top.rglob(".opp-pack"))) == 1


@pytest.mark.parametrize("flags", [[], ["--full", "--install-path=@/latest"]])
def test_in_a_cann_8_toolkit_a_vendor_lands_behind_the_link(run, top, flags):
    before = snapshot(write_tree(top, CANN_8))
    run(*flags, OPP="@/latest/opp")
    assert installed(top) == ["8.2.RC1/opp"] and os.listdir(top / "latest") == ["opp"]
    assert mode(top / "latest/opp" / LIBRARY) == 0o444
    run("--uninstall", *flags[1:], OPP="@/latest/opp")
    assert snapshot(top) == before


def test_the_command_follows_the_link_of_a_cann_8_toolkit_too(cli, packages, top):
    before = snapshot(write_tree(top, CANN_8))
    cli("install", packages.build({f"opp/{LIBRARY}": ""}), "--prefix", top / "latest")
    assert installed(top) == ["8.2.RC1/opp"] and mode(top / "latest/opp" / LIBRARY) == 0o444
    cli("uninstall", "ops", "--prefix", top / "latest")
    assert snapshot(top) == before


@pytest.mark.parametrize("link", ["host/cann", "host"])
def test_an_absolute_link_in_an_image_leads_to_a_place_in_the_image(run, top, link):
    inside, real = f"image{top}", "real/cann" if link == "host" else "real"
    write_tree(top, {f"{real}/share/info": DIRECTORY, f"{inside}/{link}": Link(f"{top}/real")})
    host = snapshot(top / "real")
    run("--full", "--docker-root=@/image", "--install-path=@/host", files={"opp/a": "a"})
    assert snapshot(top / "real") == host
    assert f"_PATH_VAL={top}/{real}\n" in (top / inside / real / "share/info/ops/ascend_install.info").read_text()


@pytest.mark.parametrize("name", ["lib64", "share", "var"])
def test_an_absolute_link_in_the_prefix_leads_into_the_image(run, top, name):
    write_tree(top, {"image/opt/cann/real": DIRECTORY, f"image/opt/cann/{name}": Link("/opt/cann/real")})
    before, place = snapshot(top / "image"), ("--docker-root=@/image", "--install-path=/opt")
    for action in ("--full", "--verify", "--uninstall"):
        run(action, *place, files={"lib64/a.so": "a"})
        assert bool(os.listdir(top / "image/opt/cann/real")) == (action != "--uninstall")
    assert snapshot(top / "image") == before


def test_no_link_climbs_out_of_an_image_or_goes_round_for_ever(run, top):
    write_tree(top, {"image/up": Link("../../x"), "image/loop": Link("/loop"), "image/x/opp": Link("/v8/opp")})
    write_tree(top, {"image/v8/opp": DIRECTORY})
    run("--docker-root=@/image", OPP="/up/opp")
    assert installed(top) == ["image/v8/opp"]
    assert "loop of links" in run("--docker-root=@/image", "--install-path=/loop", status=1)


@needs_root
def test_with_the_manifest_of_init_users_can_delete_what_they_installed(scratch, monkeypatch, cli):
    monkeypatch.chdir(write_tree(scratch, {f"stage/opp/{LIBRARY}": "", "checkout": DIRECTORY}))
    os.chown("checkout", NOBODY, NOBODY)
    cli("init", "stage", "--name", "acme", cwd=scratch)
    cli("build", "--format", "run", cwd=scratch)
    script = 'sh dist/*.run --install-path=checkout/ops && test -f "$0" && rm -rf checkout/ops'
    environment = {"PATH": os.defpath, "OPP_PACK_PYTHON": python(CURRENT_PYTHON, NOBODY)}
    subprocess.run(["sh", "-c", script, f"checkout/ops/{LIBRARY}"], env=environment, check=True, **as_user(NOBODY))
    assert os.listdir("checkout") == []
