"""The numbers that decide an edit, each with its reason. docs/assembling.md explains them in use.

A *fit* says how well a shot suits a sentence. Its unit is the standard deviation of that sentence's
cosines over the library, whichever method ranked the shots. What depends on a model is in
footage/calibration.py, and what counts as a flaw in footage/flaws.py.
"""

from enum import IntEnum


class Fault(IntEnum):
    """What search avoids, the mildest first. Each outweighs any score, and dozens of the one before."""

    LESSER_MATCH = 64**0  # a shot outside the margins below
    BACKWARDS = 64**1  # a cut back in time, in an edit that follows the footage's order
    OTHER_ANGLE = 64**2  # a cut to the same subject, looking much the same
    OFF_TOPIC = 64**3  # a lesser match that does not show the sentence at all
    JUMP = 64**4  # a cut between nearly the same pictures, which looks like a mistake


# Rank.
SHORTEST_SHOT_S = 0.6  # a shorter shot is a flash
SAME_FOOTAGE = 0.985  # a cosine this high between two files means another encoding of the same pictures
ROUGH_COPY, SAME_LENGTH_S = 0.85, 0.15  # and so does this one, between files of one length and two sizes
# A caption names only some shots of its scene, and the others look like those. So after a sentence's first
# shot, the best KIN_AMONG gain KINSHIP times their cosine with the very best, up to MOST_KINSHIP.
KINSHIP, MOST_KINSHIP, KIN_AMONG = 3.0, 1.5, 200
# The fit that a shot loses. The first three decide only among shots that suit about equally.
FLAWED = 1.5  # for being blurred, unsteady or badly lit throughout
LETTERED = 0.5  # for burned-in text
BRIEF = 1.0  # for being too short for a clip; a later shot, which has less to show, loses it three times
SCENE = 3  # the shots this near to a best one that is too short gain what it loses
CARD = 2.0  # for looking like a title card, whose words draw CLIP whatever the sentence says
PLAYING_ON = 0.75  # by the next part of a take, against the part before: within MARGIN, so it suits

# The footage's clock. These were set on the tuning stories of datasets/stories.
SHARPNESS = 1.5  # the log-likelihood that a unit of fit is worth
SURE_FIT = 1.5  # fit past this counts twice: a plain description is not to be overruled
COMMON = 0.5  # the share taken off of what a shot has with all the other sentences, as a film's hero has
VAGUE = 0.5  # how much the fit counts of a sentence that describes no picture
# The odds, before reading it, that a script does not follow one file's clock. They grow as the root of the files.
NO_ORDER = 1 / 3
WHOLE = 0.7  # the chance that one which does tells all of the footage, and not just some of it
LEAPS = (0.02, 0.15)  # the chance that a sentence goes anywhere, in a strict telling and in a loose one
# The log-chance given up to go back, or to leave a sentence too little footage.
BACKTRACK, CROWDING = 2.0, 1.5
PLACED = 0.4  # a sentence that is less likely than this to lie within two shots of its own is a weak match
VOUCHED = (
    0.7  # a sentence that is so placed may fall this far short of chance, as narration does, and be none
)
STEP_AWAY = 0.3  # how much less a later shot belongs to a sentence, for each shot between it and the opening

# Rank, in a style.
ENTITY = 4.0  # the fit that a unit of CMVE's entity score is worth
STYLE = 4.0  # and a unit of its four weighted scores
DOUBTFUL = 8.0  # lost where a name rests on a face that only just matched, so any sure face comes first
TOO_SHORT = 3.0  # lost by a shot of no length, and in proportion by any that is too short for the pace
DESCRIBED = 0.6  # a description with this cosine to a sentence is no weak match, whatever CLIP sees

# Allocate.
SHOT_LENGTH_S = 4.0  # the pace, unless one is given
SHORTEST_CLIP_S = 1.5  # a viewer needs this long to take a picture in
BORROWED_S, BORROWED_SHARE = 1.0, 0.25  # a cut between sentences may move this far, and this share of either
PACE_TOLERANCE = 0.15  # a clip may be this much longer or shorter than a style's

# Search may give up only so much fit for coherence, which is why no scorer overrides the script.
MARGIN = 1.0  # for a later shot of a sentence
OPENING_MARGIN = 0.08  # for its first, which has to show the sentence
SAME_SUBJECT, SAME_SUBJECT_MARGIN = 0.82, 0.35  # or this, for one of that cosine with the best
SHORTFALL = 0.3  # the fit that a shot loses for being far shorter than its share of the sentence

# Cuts, by the cosine across them. Between ALIKE and IDENTICAL editors cut all the time, so there
# a cut jumps only if light and dark lie in the same places too.
IDENTICAL, ALIKE, SAME_LAYOUT = 0.98, 0.94, 0.6
SAME_TAKE = 0.85  # within one take the camera has not moved, so much less is enough for a jump
NO_COPY = 0.9  # well short of where the default scorer takes a shot for a copy

# Trim.
SPOILED = (
    0.4  # a moment with this much more of a flaw, or of text, than the rest of its shot is a last resort
)
RUNNERS_UP = 5
