---
# The copy is no change to the host, and a dry run needs it too.
- name: Make a private directory for the package
  ansible.builtin.tempfile:
    state: directory
    prefix: opp-pack.
  register: opp_pack_directory
  changed_when: false
  check_mode: false
  diff: false

- name: Run the package from that directory
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ opp_pack_package }}"
        dest: "{{ opp_pack_directory.path }}/package.run"
        mode: "0400"
      changed_when: false
      check_mode: false
      diff: false

    - name: Bring the package to the wanted state
      opp_pack_run:
        path: "{{ opp_pack_directory.path }}/package.run"
        state: "{{ opp_pack_state }}"
        install_path: "{{ opp_pack_install_path or omit }}"
        type: "{{ opp_pack_type or omit }}"
        options: "{{ opp_pack_options }}"
        sha256: "{{ opp_pack_sha256 or omit }}"
      register: opp_pack_result
  always:
    - name: Remove the private directory
      ansible.builtin.file:
        path: "{{ opp_pack_directory.path }}"
        state: absent
      changed_when: false
      check_mode: false
      diff: false
