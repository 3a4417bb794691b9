"""What prov keeps: the staging database, the notes, and the index built from them."""
