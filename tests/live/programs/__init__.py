"""One module for each program, named as `prov install --agent` names it. Its `PROGRAM` is a `Program`."""
