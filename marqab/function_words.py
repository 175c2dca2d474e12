"""Words that hold a sentence together, and so can mark no subject."""

from marqab.text import normalise

_ARABIC = """
في من على إلى عن مع ال لل يا لا ما مش مو لم لن ليس أن إن أنه إنه إنو لأن لأنه لكن بس ثم أو أم بل
قد كل بعض غير حتى إذا لو لما كما مثل زي متل بين بعد قبل عند فوق تحت ضد منذ هنا هناك هون كمان
أيضا فقط جدا كتير كثير أي إيه شو ايش وش واش ليش ليه لماذا كيف وين فين أين متى هل ماذا مين إلا
أنا نحن إحنا نحنا أنت إنتي إنتو إنتوا أنتم هو هي هم هما هن هذا هذه هذي هؤلاء ذلك تلك هاد هيدا
هيدي هاي هاذ هال هدول هيك ده دي دا دول كده الذي التي الذين اللي يلي إلي ديال تاع بتاع عم رح راح
كان كانت كانوا يكون تكون صار له لها لهم لك لكم لي لنا به بها بهم فيه فيها فيهم فيك فيكم منه منها
منهم منك منكم عليه عليها عليهم عليك عليكم علينا عنه معه كله كلها كلهم كلكم شي شيء يعني عشان
علشان ولا الله لقد لازم أصلا وايد بزاف برشا كلش شنو عندي عندنا ممكن أنها أنهم أنك إنتم أنتي
نتا نتي نتوما حنا هوما هادي هادا هادو هاذي هاذا هاذو هدا هدي داك ديك راه راك راهم راكم راهي ماشي
علاش كاين ليك ليكم ليها ليهم لينا بيك بيكم بيها بيهم بيه فينا عندك عندكم عنده عندهم مافي ياك باش
كيما كلو هما همه ذول هذول هذولا لهذا بهذا كذا هكذا حيث ايها أكثر عنهم معهم معاه معاك لانهم انهم
"""
_LATIN = """
the and but for from with about into not are was were been have has had does did will would can you
your they them their this that these those there what who why how all she her his our its just
les des une dans par pour sur avec sans mais donc que qui quoi pas plus est sont ont été ils elles
nous vous leur leurs son ses ces cette tout tous aux elle très comme fait faire
user nta nti ntoma ana hna howa had hada hadi
rah rak dyal ala 3la wala wela ken mta3 elli bech mouch
"""
_WORDS = frozenset(normalise(_ARABIC + _LATIN).split())
_SHORTEST = 3


def is_function_word(word: str) -> bool:
    """The word is normalised. Two letters count as one, since they match inside much else."""
    return len(word) < _SHORTEST or word in _WORDS or (word[0] in "وف" and word[1:] in _WORDS)
