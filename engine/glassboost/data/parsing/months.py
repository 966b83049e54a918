"""The names of the months, in English and in 21 other languages."""

import unicodedata

_ENGLISH_NAMES = "january february march april may june july august september october november december"
_ENGLISH = {
    name[:size]: number for number, name in enumerate(_ENGLISH_NAMES.split(), 1) for size in (3, 4, 9)
}
LANGUAGES = (
    *("ca", "cs", "da", "de", "de_AT", "el", "es", "fi", "fr", "hu", "id"),
    *("it", "nb", "nl", "pl", "pt", "ro", "ru", "sk", "sv", "tr", "uk"),
)
# For each month, its names and their first three letters in `LANGUAGES`, as `_simplified` spells them. A name
# that means another month in another language is left out. They follow the Unicode CLDR.
_OTHER_NAMES = (
    "ene enero gen gener gennaio ian ianuarie jan janeiro janner januar januara januari janv janvier led "
    "leden ledna oca ocak sty styczen stycznia tam tammi tammikuu tammikuuta ιαν ιανουαριοσ ιανουαριου "
    "січ січень січня янв январь января",
    "feb febbraio febr febrer febrero februar februara februari februarie fev fevereiro fevr fevrier hel "
    "helmi helmikuu helmikuuta lut lutego luty sub subat uno unor unora φεβ φεβρουαριοσ φεβρουαριου лют "
    "лютии лютого фев февр февраль февраля",
    "bre brezen brezna maa maalis maaliskuu maaliskuuta maart mar marc marca marcius marco marec maret "
    "mars mart martie marts marz marzec marzo mrt mrz μαρ μαρτιοσ μαρτιου бер березень березня мар март "
    "марта",
    "abr abril apr april aprila aprile aprilie aprilis avr avril dab dabr dabril dub duben dubna huh "
    "huhti huhtikuu huhtikuuta kwi kwiecien kwietnia nis nisan απρ απριλιοσ απριλιου апр апрель апреля "
    "кві квіт квітень квітня",
    "kve kveten kvetna mag maggio mai maig maio maj maja majus may mayo mayıs mei tou touko toukokuu "
    "toukokuuta μαι μαιοσ μαιου маи мая тра трав травень травня",
    "cerven cervna cvn cze czerwca czerwiec giu giugno haz haziran iun iunie juin jun juna junho juni "
    "junio junius juny kes kesa kesakuu kesakuuta ιουν ιουνιοσ ιουνιου июн июнь июня чер черв червень "
    "червня",
    "cervence cervenec cvc hei heina heinakuu heinakuuta iul iulie juil juillet jul jula julho juli julio "
    "juliol julius lip lipca lipiec lug luglio tem temmuz ιουλ ιουλιοσ ιουλιου июл июль июля лип липень "
    "липня",
    "ag ago agost agosto agu agustos agustus aou aout aug august augusta augusti augustus augusztus dag "
    "dagost elo elokuu elokuuta sie sierpien sierpnia srp srpen srpna αυγ αυγουστοσ αυγουστου авг август "
    "августа сер серп серпень серпня",
    "eyl eylul sep sept september septembra septembre septembrie septiembre set setembre setembro "
    "settembre syy syys syyskuu syyskuuta sze szept szeptember wrz wrzesien wrzesnia zar zari σεπ "
    "σεπτεμβριοσ σεπτεμβριου вер вересень вересня сен сент сентябрь сентября",
    "doc doct doctubre eki ekim lok loka lokakuu lokakuuta oct octobre octombrie octubre okt oktober "
    "oktobra ott ottobre out outubro paz pazdziernik pazdziernika rij rijen rijna οκτ οκτωβριοσ οκτωβριου "
    "жов жовт жовтень жовтня окт октябрь октября",
    "kas kasım lis listopad listopada listopadu marras marraskuu marraskuuta noi noiembrie nov november "
    "novembra novembre novembro noviembre νοε νοεμβριοσ νοεμβριου лис лист листопад листопада ноя нояб "
    "ноябрь ноября",
    "ara aralık dec december decembra decembre decembrie des desember desembre dez dezember dezembro dic "
    "dicembre diciembre gru grudnia grudzien jou joulu joulukuu joulukuuta pro prosince prosinec δεκ "
    "δεκεμβριοσ δεκεμβριου гру груд грудень грудня дек декабрь декабря",
)
_OTHER = {name: number for number, names in enumerate(_OTHER_NAMES, 1) for name in names.split()}


def month_number(name: str) -> int:
    """Return the month, from 1 to 12, that a name or its abbreviation stands for, or 0."""
    return _ENGLISH.get(name.lower()) or _OTHER.get(_simplified(name), 0)


def _simplified(name: str) -> str:
    """Return the name's letters in lower case, without accents."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", name.casefold())))
