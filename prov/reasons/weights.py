"""What each sign adds to a passage's score.

They are rounded from logistic regressions on about 100 model-labelled lines; see "Reasons" in `docs/benchmarks.md`.
One point makes a passage nearly three times as likely to be the reason.
"""

# Its wording
CAUSE = 0.7  # "because", "so that", "instead"
TROUBLE = 1.2  # "fails", "never", "doesn't"
REASON_HEADING = 0.9  # it stands under "Problem" or "Context"
MUSING = -1.0  # "wait", "let me"
QUESTION = -1.0  # the agent asks
TITLE_OR_TABLE = -0.5
FULL_OF_CODE = -1.7  # it lists names, and so says what and not why
LENGTH = 1.0  # times the logarithm

# Who said it, and when
TYPED = 2.5  # a person's short message, which was not pasted
THINKING = -0.8
LAST_OF_TURN = 0.9
AFTER_CALL = -2.2
TURNS_BACK = -0.6  # for each, up to four
MESSAGES_BACK = -0.4  # times the logarithm
ACCEPTED = 1.0  # it is in the proposal that the prompt accepts
CHOSEN = 1.0  # it opens the item that the prompt picks from a list
CHOSEN_WITH_OTHERS = 8.0  # or one of several, which are all shown however alike they are

# The words that it shares, as a share of the most that any passage does
WITH_CHANGE = 1.8
WITH_COMMENTS = 0.7  # of the change, and its strings
WITH_REQUEST = 1.5  # the person's last words before the call

# The words that it shares with the lines that are asked about, times the logarithm
WITH_LINES = 0.8
WITH_SURROUNDINGS = 0.7
SHARED_NAME = 0.5
ABOUT_OTHER_CODE = -1.0  # it names code, and has no word in common with these lines
USUAL_FIT = 1.2  # what those are taken to add, where no line is asked about

LEAST_SHOWN = 2.4  # an irrelevant passage is worse than none
SURE = 5.0  # a better passage than this makes no other look worse
BEHIND_BEST = 1.8  # how far a passage that is shown may be from the best one
