"""The two programs that run without opp-pack: a .run file, and the uninstaller in a prefix."""
