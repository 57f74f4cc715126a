"""Entity extraction from English text, and linking to the nodes of a concept graph."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib import resources
from itertools import compress
from typing import NamedTuple

from analysis.graphs import ConceptGraph
from analysis.words import TaggedWords, lemmatize_word, tag_words

MAX_MENTION_WORDS = 4
NOMINAL_TAGS = ("NN", "JJ")
# Words that the tagger may label as nouns, adjectives or verbs, and that name no topic.
STOP_WORDS = frozenset(resources.read_text("analysis", "stop_words.txt").split())
SUBJECT_PRONOUNS = ("i", "we", "they")
DETERMINERS = ("a", "an", "the", "my", "your", "our", "their")
POSSESSIVE_AND_REFLEXIVE_PRONOUNS = frozenset(
    ["mine", "yours", "ours", "theirs", "myself", "yourself", "themselves"]
)
ATTITUDE_VERBS = frozenset(["like", "love", "enjoy", "hate", "want", "prefer", "wish", "think"])


class Entity(NamedTuple):
    name: str  # lemmatized
    nodes: tuple[int, ...] = ()


def lemmatize_phrase(phrase: str) -> str:
    return " ".join(map(lemmatize_word, phrase.split()))


def correct_tag(previous_word: str, word: str, tag: str) -> str:
    """Correct a context-free `tag`, which is wrong in "I work", "a walk" and "of mine"."""
    if previous_word in DETERMINERS:
        return "NN" if tag == "VB" else tag
    if word in POSSESSIVE_AND_REFLEXIVE_PRONOUNS:
        return "PR"
    is_verb = (previous_word in SUBJECT_PRONOUNS and tag == "NN") or word in ATTITUDE_VERBS
    return "VB" if is_verb else tag


def find_head_indices(tagged_words: TaggedWords, content_indices: Iterable[int]) -> set[int]:
    """Head words are nouns and adjectives, or verbs in a text that has neither, such as "I like to
    swim"."""
    tags = {
        index: correct_tag(tagged_words[index - 1][0] if index else "", *tagged_words[index])
        for index in content_indices
    }
    return {index for index, tag in tags.items() if tag in NOMINAL_TAGS} or {
        index
        for index, tag in tags.items()
        if tag == "VB" and is_topical_verb(tagged_words[index][0])
    }


@lru_cache(maxsize=2**16)
def is_content_word(word: str) -> bool:
    return word[:1].isalpha() and len(word) > 1 and word not in STOP_WORDS


def is_topical_verb(verb: str) -> bool:
    lemma = lemmatize_word(verb)
    return lemma not in ATTITUDE_VERBS and lemma not in STOP_WORDS


def link_entities(texts: Iterable[str], graph: ConceptGraph | None) -> dict[str, list[Entity]]:
    """Return each text's entities in order, by greedy longest match against `graph`."""
    tagged_texts = {text: tag_words(text) for text in set(texts)}
    nodes_by_name = {}
    if graph:
        words = {word for word, _ in set().union(*tagged_texts.values())}
        words |= {lemmatize_word(word).partition(" ")[0] for word in words}
        names = {name for name in graph.names if name.partition(" ")[0] in words}
        nodes_by_name = graph.find_nodes(names)
    linker = EntityLinker(nodes_by_name)
    return {text: linker.find_entities(tagged) for text, tagged in tagged_texts.items()}


class EntityLinker:
    def __init__(self, nodes_by_name: dict[str, list[int]]) -> None:
        self.nodes_by_name = nodes_by_name
        self.get_entity = cache(self.build_entity)

    def build_entity(self, phrase: str, name: str) -> Entity:
        nodes = {*self.nodes_by_name.get(phrase, ()), *self.nodes_by_name.get(name, ())}
        return Entity(name, tuple(sorted(nodes)))

    def find_entities(self, tagged_words: TaggedWords) -> list[Entity]:
        """A candidate phrase contains a head word, and starts and ends with content words. It
        matches by its surface form or its lemmas. An unmatched head word has no nodes."""
        words = [word for word, _ in tagged_words]
        lemmas, known_names = list(map(lemmatize_word, words)), self.nodes_by_name
        content_indices = list(compress(range(len(words)), map(is_content_word, words)))
        head_indices = find_head_indices(tagged_words, content_indices)
        entities, next_index = [], 0
        for rank, start in enumerate(content_indices):
            if start < next_index:
                continue
            for end in reversed(content_indices[rank : rank + MAX_MENTION_WORDS]):
                stop = end + 1
                if stop - start > MAX_MENTION_WORDS or head_indices.isdisjoint(range(start, stop)):
                    continue
                phrase, name = " ".join(words[start:stop]), " ".join(lemmas[start:stop])
                if end == start or phrase in known_names or name in known_names:
                    entities.append(self.get_entity(phrase, name))
                    next_index = stop
                    break
        return entities


def collect_nodes(entities: Iterable[Entity]) -> list[int]:
    """Return the sorted, distinct graph nodes of `entities`."""
    return sorted({node for entity in entities for node in entity.nodes})


def build_entity_path(
    topic_a: Sequence[Entity],
    transition: Sequence[Entity],
    topic_b: Sequence[Entity],
    shortest_path: Sequence[int] = (),
) -> list[str]:
    """Return one entity of `topic_a`, those only `transition` has, and one of `topic_b`.

    A topic is represented by an entity that `transition` repeats, or else by the one at its end of
    the graph's `shortest_path`, or else by its last entity.
    """
    transition_names = dict.fromkeys(entity.name for entity in transition)

    def select_endpoint(topic: Sequence[Entity], nodes: Sequence[int]) -> list[str]:
        def get_priority(entity: Entity) -> tuple[bool, bool]:
            return entity.name in transition_names, any(node in entity.nodes for node in nodes)

        return [entity.name for entity in sorted(topic, key=get_priority)[-1:]]

    topic_names = {entity.name for entity in (*topic_a, *topic_b)}
    return [
        *select_endpoint(topic_a, shortest_path[:1]),
        *(name for name in transition_names if name not in topic_names),
        *select_endpoint(topic_b, shortest_path[-1:]),
    ]
