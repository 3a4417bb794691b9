"""The local page of `prov serve`, and the static site that shares its templates."""
