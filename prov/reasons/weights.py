"""What each sign adds to a passage's score.

They are rounded from a logistic regression on about 140 model-labelled lines; see "Reasons" in `docs/benchmarks.md`.
One point makes a passage nearly three times as likely to explain the line.
"""

START = 3.0  # so that every score that matters is above 0

# Its wording
CAUSE = 0.5  # "because", "so that", "instead"
TROUBLE = 0.5  # "fails", "never", "doesn't"
REASON_HEADING = 1.0  # it stands under "Problem" or "Context"
MUSING = -1.1  # "wait", "let me"
QUESTION = -0.5  # the agent asks
FULL_OF_CODE = -0.7  # it lists names, and so says what and not why
LENGTH = 0.8  # times the logarithm

# Who said it, and when
TYPED = 0.7  # a person's short message, which was not pasted
THINKING = -0.5
LATE_IN_MESSAGE = -0.4  # times the logarithm of the passages before it, up to ten
MESSAGES_BACK = -0.1  # times the logarithm
AFTER_CALL = -2.4
CLOSING = 1.4  # it is in the last reply of the call's turn
OTHER_TURN = -0.5
TURNS_BACK = -0.1  # for each, up to four
WORK_SINCE = -1.0  # for each turn since that changed files, up to three; what was asked for then has been done
ACCEPTED = 0.5  # it is in the proposal that the prompt accepts
CHOSEN = 1.0  # it opens the item that the prompt picks from a list
CHOSEN_WITH_OTHERS = 9.0  # or one of several, which are all shown however alike they are

# What it has in common with the call's change
WITH_CHANGE = 1.7  # words, as a share of the most that any passage has
WITH_REQUEST = 0.5  # the same, with the person's last words before the call
OTHER_NAMES = -0.7  # it names code, and none of this change's
OTHER_FILES = -0.7

# What it has in common with the lines that are asked about
WITH_LINES = 0.7  # times the logarithm of the words' weight
COVERED = 1.9  # times the share of its words that are in or around the lines
ABOUT_OTHER_CODE = -1.0  # it names code, and has no word in common with these lines
USUAL_FIT = 0.8  # what those are taken to add, where no line is asked about

LEAST_SHOWN = 2.8  # an irrelevant passage is worse than none
FOR_EACH_SHOWN = 0.3  # the bar rises, since there is less to gain from one more
BEHIND_BEST = 1.6  # how far a passage that is shown may be from the best one
SURE = 6.0  # a better passage than this makes no other look worse
