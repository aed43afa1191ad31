#!/usr/bin/python
"""The Ansible module that drives a .run on the managed host."""

from __future__ import annotations

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: opp_pack_run
short_description: Install, roll back or remove a .run that opp-pack built
description:
  - Each change happens wholly or not at all. Check mode is the installer's dry run.
options:
  path:
    description: The .run, on the managed host.
    type: path
    required: true
  state:
    description:
      - V(present) installs, upgrades or repairs.
      - V(rolled_back) returns to the version before, if the version in O(path) is the installed one.
      - V(absent) removes whichever version is installed.
    type: str
    choices: [present, rolled_back, absent]
    default: present
  install_path:
    description: As C(--install-path). By default /usr/local/Ascend for root, else ~/Ascend.
    type: path
  type:
    description: The part to install. By default that of the installed version, else V(full).
    type: str
    choices: [full, run, devel]
  options:
    description: Further flags for an install, such as C(--owner=USER:GROUP) or C(--force).
    type: list
    elements: str
    default: []
  sha256:
    description: Run nothing unless the file has this hash.
    type: str
"""

EXAMPLES = """
- name: Install the operators
  opp_pack_run:
    path: /srv/cann-ops_9.1.0_linux-aarch64.run
    options: [--chip=ascend910b]
"""

RETURN = """
action:
  description: One of install, upgrade, repair, rollback, uninstall and nothing.
  returned: success
  type: str
prefix:
  description: The directory that has opp/.
  returned: success
  type: str
version:
  description: The version that is installed now, if any.
  returned: success
  type: str
previous_version:
  description: The version that was installed before, if any.
  returned: success
  type: str
"""

ARGUMENTS = {
    "path": {"type": "path", "required": True},
    "state": {"choices": ["present", "rolled_back", "absent"], "default": "present"},
    "install_path": {"type": "path"},
    "type": {"choices": ["full", "run", "devel"]},
    "options": {"type": "list", "elements": "str", "default": []},
    "sha256": {},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    path, expected = module.params["path"], module.params["sha256"]
    if expected and module.sha256(path) != expected.lower():
        module.fail_json(msg=f"{path} is missing, or does not have the SHA-256 {expected}")
    # With these flags no version or conflict keeps the dry run from telling what is installed.
    found, _ = call(module, "--full", "--dry-run", "--force", "--overwrite")
    installed = found["previous_version"]
    flags = action_flags(module.params, installed, found["version"])
    if not flags:
        versions = {"version": installed, "previous_version": installed}
        module.exit_json(changed=False, action="nothing", prefix=found["prefix"], **versions)
    report, messages = call(module, *flags, *(["--dry-run"] if module.check_mode else []))
    for message in messages:
        if message.startswith("warning: "):
            module.warn(message.partition(" ")[2])
    result = {key: report[key] for key in ("changed", "action", "prefix", "version", "previous_version")}
    rows = [f"{row['action']} {row['path']}\n" for row in report["paths"] if row["action"] != "keep"]
    diff = {"diff": {"prepared": "".join(rows)}} if module._diff else {}
    module.exit_json(msg=report["summary"], **result, **diff)


def action_flags(params: dict[str, Any], installed: str | None, packaged: str) -> list[str]:
    """What to ask of the .run. Nothing if the state is reached already."""
    if params["state"] == "absent":
        return ["--uninstall"] if installed else []
    if params["state"] == "rolled_back":
        return ["--rollback"] if installed == packaged else []
    return ["--" + (params["type"] or ("upgrade" if installed else "full")), *params["options"]]


def call(module: AnsibleModule, *flags: str) -> tuple[dict[str, Any], list[str]]:
    """The installer's report and its messages."""
    place = [f"--install-path={module.params['install_path']}"] if module.params["install_path"] else []
    # Through sh, because the file need not be executable, and /tmp is often mounted noexec.
    command = ["sh", "--", module.params["path"], *flags, *place, "--quiet", "--json"]
    status, output, messages = module.run_command(command, expand_user_and_vars=False)
    if status:
        module.fail_json(msg=messages.strip(), rc=status)
    try:
        return json.loads(output), messages.splitlines()
    except ValueError:
        module.fail_json(msg=f"{module.params['path']} is not a .run that opp-pack built", stdout=output)
        raise


if __name__ == "__main__":
    main()
