<?xml version="1.0" encoding="UTF-8"?>
<!-- The directories that all packages share. Under this name, CANN's uninstaller spares them while we use them. -->
<block name="EngineeringCommon" install_mod="550">
    <dir_info value="shared_directories">
        <path value="$(TARGET_ENV)"/>
        <path value="$(TARGET_ENV)/conf" install_softlink="conf"/>
        <path value="$(TARGET_ENV)/lib64" install_softlink="lib64"/>
        <path value="$(TARGET_ENV)/include" install_softlink="include" install_type="devel"/>
    </dir_info>
</block>
