"""`prov lsp`: the same answers in an editor."""
