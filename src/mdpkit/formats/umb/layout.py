"""The names of the members of a UMB archive."""

INDEX = "index.json"
STATE_STARTS = "state-to-choices.bin"
INITIAL = "state-is-initial.bin"
ROW_STARTS = "choice-to-branches.bin"
TARGETS = "branch-to-target.bin"
PROBABILITIES = "branch-to-probability.bin"
ACTIONS = "actions/choices/values.bin"
ACTION_NAME_STARTS = "actions/choices/string-mapping.bin"
ACTION_NAMES = "actions/choices/strings.bin"


def annotation(group: str, name: str, entities: str) -> str:
    return f"annotations/{group}/{name}/{entities}/values.bin"


# What mdpkit adds.
NOTES = "mdpkit.json"
NOTES_VERSION = 2
TERMINAL = annotation("aps", "terminal", "states")
# The index does not list these two, so other tools pass over them.
OUTCOME_REWARDS = "mdpkit/branch-to-reward.bin"
ENDS_IN = "mdpkit/branch-ends-in.bin"  # 0, or 1 plus the next state of an outcome that is done


def measure_key(number: int) -> str:
    """A measure is a reward structure, whose alias is its name."""
    return f"measure-{number}"


def outcome_amounts(key: str) -> str:
    """What a reward structure gives for each branch. The index does not list it either."""
    return OUTCOME_REWARDS if key == "reward" else f"mdpkit/branch-to-{key}.bin"


# Where each version of the notes has those two.
BRANCH_EXTRAS = {
    1: (annotation("mdpkit", "reward", "branches"), annotation("mdpkit", "ends-in", "branches")),
    2: (OUTCOME_REWARDS, ENDS_IN),
}
