"""Pure rules about what may run and what may land."""
