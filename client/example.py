"""Compare two systems' replies. Set SEGUE_TOKEN, and SEGUE_URL if the server is not local."""

import pandas as pd

from segue_client import Client

outputs = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "context": [
            ["I took up jazz piano."],
            ["Hi!", "Hello.", "Any film tips?"],
            ["It is cold."],
        ],
        "ours": ["Nice! Whom do you like to play?", "Do you like comedies?", "Time for some tea?"],
        "baseline": ["I see.", "I do not know.", "It is cold."],
    }
)

with Client() as segue:
    segue.upload_dataset("replies", outputs, systems=["ours", "baseline"])
    study = segue.create_study("vote", dataset="replies", kind="pairwise", per_item=2)
    print("Send this link to two annotators:", study.link, flush=True)
    study.wait(timeout=3600)

    answers = study.get_answers()
    print(answers.groupby(["question", "system_a", "label"]).size())
    print(*study.get_report()["findings"], sep="\n")
