"""`prov mcp`: the same answers as tools for an agent."""
