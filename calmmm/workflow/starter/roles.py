"""Guessing from a column's name which part it plays."""

import re
from collections.abc import Iterable

VOCABULARY = {
    "date": "date day week wk month period time dt datum fecha",
    "geo": "geo geography region market dma state country city province area territory location",
    "names": "channel variable metric platform source medium media network publisher type",
    "code": "id code",
    "population": "population pop people households",
    "revenue": "revenue rev sales turnover gmv umsatz ventas",
    "count": "conversions conversion conv results orders units signups leads installs bookings "
    "purchases transactions subscriptions customers kpi",
    "per": "per avg average",
    "rate": "rate share index cpc cpm cpa ctr cvr roas roi",
    "basket": "aov basket",
    "total": "total all",
    "spend": "spend spends spent cost costs investment budget mdsp s kosten",
    "not media": "goods cogs shipping labor labour unit product",
    "exposure": "impression impressions impr imps imp grp grps trp trps views clicks mdip i",
    "reach": "reach",
    "frequency": "frequency freq",
    "media": "tv radio search sem ppc social video display print newspaper magazine ooh outdoor "
    "facebook meta instagram google youtube tiktok snapchat pinterest linkedin bing affiliate "
    "podcast audio cinema ctv ads digital programmatic influencer channel",
    "follows demand": "search sem ppc sea adwords shopping pla pmax affiliate affiliates aff "
    "retargeting remarketing retarget",
    "organic": "organic newsletter email emails",
    "treatment": "promo promos promotion promotions discount discounts",
    "control": "control price competitor competitors holiday holidays hldy event events weather "
    "temperature unemployment sentiment cpi inflation distribution prices competition markdown "
    "markdowns mrkdn clearance coupon coupons seas season seasonality rain rainfall precipitation "
    "temp gas fuel gdp ics confidence covid lockdown stockout stockouts",
    "supply": "store stores st outlets shops branches doors acv tdp stock inventory assortment",
    "currency": "usd eur gbp cad aud chf jpy amount",
}
WORDS = {role: set(words.split()) for role, words in VOCABULARY.items()}
MEASURES = ("spend", "exposure", "reach", "frequency")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"'s\b|(?<=[a-z])(?=[A-Z][a-z])", " ", name))


def suggests(name: str, *roles: str) -> bool:
    return any(word.casefold() in WORDS[role] for word in _words(name) for role in roles)


def is_price(name: str) -> bool:
    """Whether it may be the revenue from one unit of the KPI."""
    return suggests(name, "basket") or (suggests(name, "revenue") and suggests(name, "per"))


def is_revenue(name: str) -> bool:
    """Ad platforms call it a conversion's value."""
    return suggests(name, "revenue") or (suggests(name, "count") and "value" in name.casefold())


def find_measures(names: Iterable[str]) -> dict[str, str]:
    """Among the columns of one channel's export: its spend, and any exposure."""
    others = ("per", "rate", "not media", "revenue", "count")
    plain = [name for name in names if not suggests(name, *others)]
    # A budget is only a plan, and clicks are partly a result.
    plain.sort(key=lambda name: bool(re.search("(?i)budget|click|view", name)))
    found = {}
    for measure in ("spend", "exposure"):
        candidates = [name for name in plain if suggests(name, measure)]
        if candidates:
            found[measure] = candidates[0]
    return found


def find_kpi(names: Iterable[str]) -> list[str]:
    """The columns that may be the KPI, likeliest first."""
    others = ("per", "rate", "control", "treatment", "spend", "exposure")
    likely = [
        name
        for name in names
        if suggests(name, "revenue", "count") and not suggests(name, *others) and "/" not in name
    ]
    # A channel's own sales come last. Revenue comes before a count, and a short name before a long.
    return sorted(
        likely, key=lambda name: (suggests(name, "media"), not is_revenue(name), len(name))
    )


def find_channels(names: list[str], unnamed: str) -> dict[str, dict[str, str]]:
    """Columns grouped by what is left of their names without `spend`, `clicks` and the like.

    Where nothing is left, the channel is called `unnamed`.
    """
    # Beside `tv_spend`, a column such as `search_volume` is not spend.
    bare = not any(suggests(name, "spend") and not suggests(name, "not media") for name in names)
    # Both are by the stem in lower case.
    spellings: dict[str, str] = {}
    groups: dict[str, dict[str, str]] = {}
    for name in names:
        measure = _measure_of(name, bare)
        if not measure:
            continue
        words = [word for word in _words(name) if not suggests(word, *MEASURES, "currency")]
        stem = "_".join(words) or unnamed or name
        if measure == "spend" and "spend" in groups.get(stem.casefold(), {}):
            stem = name  # A second column of spend is another channel.
        spellings.setdefault(stem.casefold(), stem)
        group = groups.setdefault(stem.casefold(), {})
        group.setdefault(measure, name)

    channels = {}
    for key, group in groups.items():
        stem = spellings[key]
        has_reach = "reach" in group and "frequency" in group
        wanted = ("spend", "reach", "frequency") if has_reach else ("spend", "exposure")
        columns = {measure: group[measure] for measure in wanted if measure in group}
        if "spend" in columns or (columns and suggests(stem, "organic")):
            channels[stem] = columns
    return channels


def _measure_of(name: str, bare: bool) -> str | None:
    """What a column tells of its channel, if it has one. Where names are `bare`, `tv` is spend."""
    if suggests(name, "per", "rate", "control", "treatment", "not media", "revenue", "count"):
        return None
    if suggests(name, "total") and not suggests(name, "media"):
        return None
    for measure in MEASURES:
        if suggests(name, measure):
            return measure
    if suggests(name, "organic"):
        return "exposure"
    return "spend" if bare and suggests(name, "media") else None
