"""Every number that decides an edit, with its reason. docs/assembling.md explains them in use.

A *fit* says how well a shot suits a sentence. Its unit is the standard deviation of that sentence's
cosines over the library, whichever method ranked the shots.
"""

from enum import IntEnum


class Fault(IntEnum):
    """What search avoids, the mildest first. Each outweighs any score, and dozens of the one before."""

    LESSER_MATCH = 64**0  # a shot outside the margins below
    RUN_ON = 64**1  # two parts of a take play as one, so the picture does not change
    ALIKE = 64**2  # a cut to the same subject from another angle
    OFF_TOPIC = 64**3  # a lesser match that does not show the sentence at all
    JUMP = 64**4  # a cut between nearly the same pictures, which looks like a mistake


# Rank.
SHORTEST_SHOT_S = 0.6  # a shorter shot is a flash
SAME_FOOTAGE = 0.985  # a cosine this high between two files means another encoding of the same pictures
# A caption names only some shots of its scene, and the others look like those. So after a sentence's first
# shot, the best KIN_AMONG gain KINSHIP times their cosine with the very best, up to MOST_KINSHIP.
KINSHIP, MOST_KINSHIP, KIN_AMONG = 3.0, 1.5, 200

# Rank, in a style.
ENTITY = 4.0  # the fit that a unit of CMVE's entity score is worth
STYLE = 4.0  # and a unit of its four weighted scores
DOUBTFUL = 8.0  # lost where a name rests on a face that only just matched, so any sure face comes first
TOO_SHORT = 3.0  # lost by a shot of no length, and in proportion by any that is too short for the pace
DESCRIBED = 0.6  # a description with this cosine to a sentence is no weak match, whatever CLIP sees

# Allocate.
SHOT_LENGTH_S = 4.0  # the pace, unless one is given
LONGEST_CLIP_S = 7.0  # a sentence longer than this gets a second shot even if none suits well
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

# Trim.
SHORTEST_CLIP_S = 1.2  # where the timing is free, a sentence grows so that its clips last this long
RUNNERS_UP = 5
