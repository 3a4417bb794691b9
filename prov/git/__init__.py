"""Every git command that prov runs, each behind a typed function."""
