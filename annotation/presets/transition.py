"""The preset that collects transitions."""

from annotation.config import StudyConfig
from annotation.presets import Preset

COLLECTION = StudyConfig(
    title="Change the subject smoothly",
    instructions="""\
Picture a chat with someone you have only just met. They have just said something (topic A), and \
there is something else that you would like to bring up (topic B).

Write the one or two sentences that get you there without a jolt. Looking for something the two \
topics share often helps. Simply repeating either topic does not count.

Then list the topics that your reply passes through, starting with theirs and ending with yours.

For example, they say “I keep bees on my roof” and you want to reach “I have a sore throat”. You \
might write: “Could you spare a jar? Honey in hot tea is the only thing that helps when I have a \
cold.” Its topics are: bees, honey, cold, sore throat.

Please leave out anything that could identify you or anyone else.""",
)

PRESETS = {
    "otters-collection": Preset(
        "Write transitions",
        "Write a turn that leads from topic A to topic B.",
        "OTTers collection",
        COLLECTION,
        requires_target=True,
    )
}
