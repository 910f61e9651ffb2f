"""Made-up sessions with known topics and known dynamics, as a table of turns."""

from itertools import islice, product

import numpy as np
import pandas as pd

ROLES = np.array(["patient", "counselor"])
STUDY_SWITCH = 0.16  # each role's mean rate in `simulate_study`
WORDS = np.array(["q" + "".join(p) for p in islice(product("bcdfgklmnprstvz", repeat=3), 600)])


def simulate(
    seed,
    sessions=100,
    turns=80,
    switch=(0.15, 0.15),
    successor=0.0,
    second_group=None,
    signal=0.25,
    back_channels=0.2,
    quiet_switches=False,
    num_labels=6,
    labels_each=4,
    confused=0.0,
    liking=None,
):
    """`switch` is each role's chance of changing topic; None puts the turns in random order.

    A switch from T0 goes to T1 with an extra chance of `successor`. Odd sessions, which are group
    B, switch at the rates of `second_group`. `signal` is the share of words that tell the topic.
    With `quiet_switches`, the topic can change during a back-channel too.

    `switch` can also have a row for each session, and `liking` gives each session's chances of
    carrying each label. The share `confused` of the turns on T0 or T1 is worded as if on the other.
    """
    random = np.random.default_rng(seed)
    background = 1 / np.arange(20, len(WORDS) + 20)
    tables = signal * random.dirichlet(np.full(len(WORDS), 0.04), num_labels)
    cumulative = (tables + (1 - signal) * background / background.sum()).cumsum(axis=1)
    rows = []
    for session in range(sessions):
        chances = None if liking is None else liking[session]
        labels = random.choice(num_labels, labels_each, replace=False, p=chances).tolist()
        names = "; ".join(f"T{label}" for label in labels)
        rates = second_group if second_group and session % 2 else switch
        rates = rates[session] if np.ndim(rates) == 2 else rates
        topic, opener = labels[0], random.integers(2)
        for turn in range(turns):
            role, quiet = (turn + opener) % 2, random.random() < back_channels
            if rates is None:
                topic = labels[random.integers(len(labels))]
            elif (quiet_switches or not quiet) and random.random() < rates[role]:
                others = [label for label in labels if label != topic]
                planted = topic == 0 and 1 in labels and random.random() < successor
                topic = 1 if planted else others[random.integers(len(others))]
            worded = topic ^ (confused > 0 and topic < 2 and random.random() < confused)
            dice = random.random(1 + random.geometric(1 / 7)) * cumulative[worded, -1]
            text = "Mm-hmm." if quiet else " ".join(WORDS[cumulative[worded].searchsorted(dice)])
            rows.append((session, ROLES[role], text, names, f"T{topic}", "AB"[session % 2]))
    return pd.DataFrame(rows, columns=["session", "speaker", "text", "labels", "gold", "group"])


def true_rates(switch, back_channels=0.2, labels_each=4):
    """The rates, by measure and role, that `simulate` gives in the long run."""
    # After a role's turn, this much is left of the last topic's advantage over the others.
    kept = 1 - np.array(switch) * labels_each / (labels_each - 1)
    spoken = 1 - back_channels
    # While the partner gives only back-channels, the speaker may switch again.
    until_reply = kept[::-1] * spoken / (1 - back_channels * (back_channels + spoken * kept))
    followed = (1 + (labels_each - 1) * until_reply) / labels_each
    rates = {
        "switch": switch,
        "followed": followed,
        "lead": followed * switch / (followed @ switch),
    }
    return {(name, role): rates[name][at] for name in rates for at, role in enumerate(ROLES)}


def simulate_study(seed, therapists=10, clients=4, sessions=6, trend=0.0, **talk):
    """Turns with `therapist, client, visit, score`. Each therapist has `clients` clients.

    Therapists and clients differ in how they switch, what they talk of and how they score, and
    none of that is related. With each visit, the patient's switch rate rises by `trend` and the
    counselor's falls by as much.
    """
    random = np.random.default_rng([seed, 1])
    client, visit = np.divmod(np.arange(therapists * clients * sessions), sessions)
    therapist = client // clients

    def differences(size, columns):
        levels = (therapist, client, np.arange(len(client)))
        return size * sum(random.normal(size=(len(client), columns))[level] for level in levels)

    switch = STUDY_SWITCH + differences(0.02, 2)
    switch += trend * np.outer(visit - visit.mean(), [1, -1])
    liking = np.exp(differences(0.6, talk.get("num_labels", 6)))
    liking /= liking.sum(axis=1, keepdims=True)
    turns = simulate(seed, len(client), switch=switch.clip(0.005), liking=liking, **talk)
    about = {"therapist": therapist, "client": client, "visit": visit + 1}
    about["score"] = (10 + differences(1, 1)[:, 0]).round(3)
    return turns.join(pd.DataFrame(about), on="session")
