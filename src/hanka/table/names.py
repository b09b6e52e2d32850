"""What a column's name suggests, for when its cells could mean two things."""

import re
from functools import lru_cache

from hanka.table.raw import fold

_ENTITY = "customer|client|patient|user|subject|person|member|account|participant|household"
_PATTERNS = {
    "id": r"(?:^|[^a-z])(?:id|uuid)$|番号$",
    "entity": rf"\b(?:{_ENTITY})$|顧客|患者|会員|利用者",
    # Any of these is an id if its values never repeat.
    "key": r"\b(?:no|nr|index|idx|key|row|rownames|level 0|obs|record|case|serial|seq|ref|ticket"
    r"|invoice|order|code)$| num(?:ber)?$|(?:er|se|[hnst]|\bp)id$|nummer$|コード$|^#$",
    "index": r"^(?:unnamed.*|column 1)$",
    "code": r"\b(?:code|status|class|type|label|category|version|icd\d*|diag\w*|section)\b"
    r"|コード|区分|種別",
    "date": r"date\b|\b(?:joined|hired|opened|created|updated|dob|on)$|datum|日付|日時|年月|日$",
    "time": r"time|\b(?:ts|dt|at|epoch|created|updated|start|end|day|month|period)\b|時刻",
    # Such a date gives an age, and not when the row was made.
    "origin": r"birth|\b(?:born|dob|built|founded)\b|geburt|生年月日|誕生|築|設立",
    # It is decided or published before the step that it is about.
    "plan": r"holiday|promo|\b(?:event|discount|markdown|campaign|open|closed|planned|scheduled"
    r"|budget|forecast)s?\b|^(?:(?:unit|list|sell|selling|sale|sales) )?price$"
    r"|祝日|休日|営業日|販促|特売|割引|予定|予報|計画|イベント|キャンペーン|^(?:価格|単価|売価)$",
    "quantity": r"\b(?:year|yr|quarter|month|week|day|hour|minute|second|time|period|age|area|size"
    r"|price|cost|amount|income|salary|sales|revenue|value|count|population|pop|weight|height"
    r"|length|width|depth|distance|mileage|speed|volume|dose|temp|temperature|pressure|score|rank"
    r"|sqft|km|kg|cm|mm|mg)s?\b|年|面積|価格|金額|温度|気温|距離|量|数$",
}
_KINDS = {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}


@lru_cache(maxsize=64)
def words_of(name: str) -> str:
    """Write a column's name as plain words.

    >>> words_of("patientID"), words_of("Order_No.")
    ('patient id', 'order no')
    """
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name))


def is_named(name: str, *kinds: str) -> bool:
    """Say whether a name suggests any of these kinds of column."""
    words = words_of(name)
    return any(_KINDS[kind].search(words) for kind in kinds)
