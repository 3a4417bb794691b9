"""Decides where each line of a change comes from, and by which rule.

Read it in this order:

| module | question |
| --- | --- |
| `rules` | Which rules are there? `prov log --explain` prints their names. |
| `lines` | The whole job for one file: all that follows, in order. |
| `candidates` | Which texts with known origins could explain these lines? |
| `claims` | What does each such text claim of each line, and which claim is best? |
| `trust` | Does a claim count, or is the line there by chance? |
| `resolve` | Does that claim beat what the change's own diff says? |
| `reverts` | Has the file had this very text before, so that the diff need not be believed? |
| `witness` | If nothing explains a line, did prov see a person type it? |
| `arrivals` | In which version of its file does such a line first appear? `sightings` lists the versions. |
| `removals` | Which call deleted each line that is gone? |

`staged` gives origins to the texts that hooks have recorded, so that they can be candidates. Every threshold is in
`prov.tuning`.
"""
