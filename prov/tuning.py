"""Every threshold that can change which origin a line gets, each with its reason.

A line's **weight** is its number of letters and digits. The values were chosen on random histories
(`tests/histories.py`) and on replays of real ones (`benchmarks/replay.py`); `benchmarks/ablation.py` shows what each is
worth. Those under "Limits" only bound time and memory, and ordinary work stays far below them.
"""

# How much a text says

COMMON = 12  # a lighter line, such as `return None` or `import os`, says nothing about where it came from
DISTINCTIVE = 24  # two people rarely write this much alike in one file, so equal text is taken for the same text
UNMISTAKABLE = 40  # nor this much in different files, or in commits that nothing links

# Pairing two texts

FRINGE = 8  # common lines that a block gives up at either end, since they may belong to the block beside it
ANCHOR_REACH = 16  # a run of equal lines that is longer than this is no coincidence, however common each line is
MOST_REPEATS = 12  # a line that occurs more often starts no block: it would propose one at each place
SHORT_MOVE = 40  # lines that a common line may travel by itself, as when imports are sorted
SWAPPED_BLOCK = 16  # the longest block that may trade places with common lines; past that, the block is what stayed
REPLACED_LINES = 2  # may be replaced between two common lines that stay; after more, the second is likelier new
PASSED_LINES = 8  # may be only added, or only removed, before a common line that stays, where no anchor follows
LANDMARK_REACH = 12  # lines that are searched, each way, for the distinctive lines that locate a common one
LANDMARKS_EACH_SIDE = 2  # so that one is left if the other has been edited

# Recognising an altered line

ALTERED_SHARE = 0.6  # of two lines' weight that must be in shared words
ALTERED_SHARE_ALONE = 0.5  # the same, where one line has replaced one line between two that stayed
ALTERED_SHARE_WRAPPED = 0.7  # the same, where the new line was also wrapped, which offers more words to match
RENAMED_SHARE = 1 / 3  # of a line's different words that may be renamed; with more, only its punctuation is left
RECOGNISABLE = 16  # the shared weight from which a line is known without standing in the old one's place
EXTENDED_LINE = 8  # the weight from which a line that is kept whole, and added to, is still that line

# Trusting evidence

BOILERPLATE_LINES = 25  # at either end of a file, where any two files may have the same licence, imports or main
MOST_OF_A_NOTE = 0.5  # the share of a note's lines that shows its commit to be in this one, as after a squash
SOME_OF_A_NOTE = 0.4  # the share from which a note is looked at, though it must then prove itself line by line
IN_TRANSIT_COMMITS = 4  # that may pass while code is on its way to another file, as when each file is committed alone
IN_TRANSIT_COMMITS_GONE = 2  # the same, if the file that it left is gone: a rename seldom takes more
MOVED_LINES = 3  # long lines from which they are taken to have come from another file, and not to be boilerplate
MOVE_LOOK_BACK = 40  # earlier changes of a turn, between which code may have moved
COMMITS_BETWEEN_CALLS = 4  # commits of a file that are followed between two calls: small steps are surer than one
DAYS_BETWEEN_CALLS = 14  # how old those commits may be; the calls that they hold have expired by then
ADOPTION_REACH = 6  # how far a common line may stand from a line that it came with, where there is no note

# Backfill, where months of edits are staged at once

LIKELY_VERSIONS = 6  # latest versions of a file, among which a text's source is sought; each branch at work has one
RENAME_LOOK_BACK = 200  # changes of other files, among which a file's former name is sought
UNCOMMITTED_DAYS = 2  # older work that the likeliest version lacks is left for its own commit to find

# Limits

LONGEST_GAP = 2000  # unpaired lines that are compared beside one anchor
LARGEST_GAP = 250_000  # new lines times old ones, that are searched for common lines
MOST_EQUAL_RUNS = 200  # that are compared for nearness
LONGEST_STATEMENT = 400  # lines that a formatter may make of one
MOST_WRAP_STARTS = 100  # old lines that are tried as the start of a rewrapped one
LONGEST_LINE = 2000  # bytes of a line whose words are compared
MOST_WORDS = 6000  # in a gap; comparing them takes quadratic time
JUNK_FROM_WORDS = 600  # in a larger gap, the commonest words are passed over
MOST_VERSIONS = 400  # staged versions of one file
MOST_EXCERPTS = 20_000  # older changes that hold only a stretch of a file, which no later version repeats
MOST_OTHER_CHANGES = 2000  # searched for a call's own lines, which may have moved to another file
LATEST_OTHER_CHANGES = 30  # searched for any line
LATEST_OTHER_BYTES = 1 << 20
MOST_OTHER_FILES = 30  # of a commit, that are checked for its lines
MOST_DESTINATIONS = 6  # changes of other files, to which the lines that a call removed may have moved
MOST_NOTES = 300  # tried for one file
MOST_PATHS = 300  # searched for the notes that vouch for others
MOST_BRANCH_COMMITS = 10  # of a branch that is too slight to be known by its fingerprints
MOST_STASHES = 20  # of one file
MOST_COMMITS_INSIDE = 100  # of HEAD's history, that are searched for lines which git brought in
MOST_COMMITS_OUTSIDE = 1000  # and of other branches and the reflog
MOST_COMMITS_LEFT = 10  # that HEAD has lately left, whose other files are searched too
MOST_GIT_VERSIONS = 40  # of one file in those commits
LARGEST_MOVE_SOURCE = 1 << 20  # bytes of another file in those commits, that lines may have left
DEEPEST_STEPS = 60  # back through history, for one line
