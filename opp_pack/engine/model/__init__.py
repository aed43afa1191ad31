"""Values and pure functions: entries, paths, selection and versions."""
