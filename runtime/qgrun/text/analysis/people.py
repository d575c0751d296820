"""Common nouns for people, about whom one asks "who"."""

import re

from qgrun.text.analysis.tokens import word_set

_PEOPLE = word_set(
    "adult apprentice astronomer aunt author baker banker boy brother buyer campaigner captain "
    "chairman chief child children citizen clerk coach colonist commuter consumer cook councillor "
    "critic customer daughter defendant defender director doctor driver emperor employee employer "
    "engineer expert explorer farmer father firefighter fisherman fishermen friend girl governor "
    "grandfather grandmother guard guest human hunter husband immigrant inspector investor judge "
    "keeper king landlord lawyer leader lord maid man manager mayor member men merchant miner "
    "minister monk mother neighbor neighbour nurse officer official owner painter parent "
    "passenger patient peasant people person pilot player poet police president priest prince "
    "princess prisoner producer prosecutor pupil queen rescuer researcher resident ruler sailor "
    "scientist seller servant settler shepherd shopkeeper sister slave sociologist soldier son "
    "spokesman spokeswoman staff stranger striker student teacher tenant tourist trader traveler "
    "traveller uncle user villager visitor volunteer voter widow wife witness woman women worker "
    "writer"
)


def names_people(noun: str) -> bool:
    is_listed = noun in _PEOPLE or noun.removesuffix("s") in _PEOPLE
    return is_listed or re.search(r"\w{4}(?<!amphib)(ist|ian)s$", noun) is not None
