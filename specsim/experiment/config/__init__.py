"""Settings before validation: the YAML tree, overrides, presets and their errors."""
