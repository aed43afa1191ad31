"""The rules that only `doctor` has, since they need a host."""
