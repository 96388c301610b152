"""Seeded product lists in the legacy character sets, with more or less text beyond ASCII."""

import random

#: The character sets that a language is saved in, and names in it.
NAMES = [
    (
        "cp1252",
        "£5|5 €|20°C|Ø 5 mm|½ inch|it’s new|12 m²|Acme® pot|Brand™ mug|Café table|Tea – green|"
        "“Best” buy|10 × 20 cm|5 µm filter|±2 mm|Men’s shirt|Rosé wine|© Acme|Jalapeño dip|"
        "Crème fraîche|£12.99|1\xa0200|Nestlé|3 m³",
    ),
    (
        "cp1252 cp850 mac-roman",
        "Größe M|Müller|Köln|Straße 5|Käse gerieben|Tür weiß|Schlüssel|Düsseldorf|Öl 5 l|"
        "Gerät für Küche|Zubehör|Stück|grün|Bürostuhl schwarz|Äpfel|Übertopf|Maßband|München|"
        "Rührschüssel groß",
    ),
    (
        "cp1252 cp850 mac-roman",
        "Crème brûlée|Café moulu|Thé vert|Pâte à tartiner|Chaîne|Hélène|Besançon|Fenêtre|Écran plat|"
        "Boîte de rangement|Légumes surgelés|Noël|Gâteau|Poêle à frire|Orléans|Clé USB|pièce|"
        "Vêtements d'été",
    ),
    (
        "cp1252 cp850",
        "Jamón serrano|España|Muñoz|Málaga|Azúcar moreno|Piña|Camión|Baño|Lápiz|García|"
        "Artículo de niño|Tamaño pequeño|Café|León|Cañería|Nº 5",
    ),
    (
        "cp1252",
        "São Paulo|Pão de queijo|Açúcar|Feijão|João|Maçã|Coração|Limões|Preço|Câmera|Três|"
        "Água mineral|Descrição",
    ),
    ("cp1252", "Caffè|Città|Forlì|Tiramisù|Quantità|Perché|Niccolò|Più grande|Tè verde|Qualità"),
    (
        "cp1252",
        "Malmö|Göteborg|Blåbär|Kött|Räksmörgås|Västerås|Smør|København|Rødgrød|Æble|Ålesund|Tromsø|"
        "Jyväskylä|Kjøkken|Stål|Træ",
    ),
    ("cp1252", "België|Ideeën|Café|Geïsoleerd|Één stuk|Financiële|Crème|Knieën"),
    (
        "cp1250 iso8859-2",
        "Łódź|Kraków|Gdańsk|Wrocław|Koło|Żółty ser|Masło|Książka|Śruba stalowa|Mąka pszenna|Ręcznik|"
        "Krzesło biurowe|Poznań|Część zamienna|Jabłko|Nóż kuchenny|Ilość|Białystok",
    ),
    (
        "cp1250 iso8859-2",
        "Plzeň|Čaj zelený|Dvořák|Máslo|Židle|Stůl dřevěný|Šroub|Příslušenství|Košile|Mléko|"
        "Červené víno|České Budějovice|Nůž|Klíč|Množství|Žilina",
    ),
    ("cp1250", "Győr|Pécs|Kávé|Tűzhely|Hűtőszekrény|Szőlő|Fűszer|Cipő|Kenyér|Törölköző|Mennyiség"),
    ("cp1250", "Čokolada|Šećer|Ključ|Đakovo|Nož|Petrović|Količina|Varaždin|Brašno"),
    ("cp1250", "Bucureşti|Brânză|Pâine|Făină|Cămaşă|Preţ|Timişoara|Maşină de spălat"),
    (
        "cp1254",
        "İstanbul|Şeker|Çay bardağı|Yoğurt|Kırmızı|Gömlek|Ayakkabı|Kaşık|Ürün adı|Eskişehir|Buzdolabı",
    ),
    ("cp1257", "Klaipėda|Šiauliai|Sūris|Kėdė|Rīga|Ąžuolas|Žuvis|Liepāja|Varškė|Krēsls"),
    (
        "cp1251 koi8-r cp866",
        "Москва|Чай зелёный|Молоко|Стол письменный|Болт|Иванов|Сахар|Ключ гаечный|Цена|шт|Красный|"
        "Кофе молотый",
    ),
    ("cp1253", "Αθήνα|Καφές|Ελαιόλαδο|Τυρί φέτα|Καρέκλα|Τιμή|Ψωμί|Γάλα"),
    ("cp1255", "תל אביב|קפה שחור|שולחן|חלב|מחיר|כיסא משרדי"),
    ("cp1256", "القاهرة|قهوة|شاي أخضر|طاولة|السعر|كرسي مكتب"),
    ("cp874", "กรุงเทพ|กาแฟ|ชาเขียว|โต๊ะ|ราคา|เก้าอี้สำนักงาน"),
    ("cp932 euc_jp", "東京都の商品|緑茶|コーヒー|机|価格|事務用いす|ボールペン黒|大阪市"),
    ("gb18030", "北京市|绿茶|咖啡|办公桌|价格|不锈钢螺丝|红色衬衫"),
    ("big5", "台北市|綠茶|咖啡|辦公桌|價格|不鏽鋼螺絲|紅色襯衫"),
    ("cp949", "서울특별시|녹차|커피|사무용 책상|가격|빨간 셔츠"),
]
PLAIN = ["Plain tea with lemon", "Steel bolt M8", "Desk lamp", "USB cable 2 m", "Model X200", "Box of 12"]
#: How many rows have such a name, and how many are plain.
SIZES = {"one": (1, 2), "few": (4, 4), "sparse": (3, 400), "long": (200, 100)}


def legacy_files(seed, each):
    """Yield the character set, size and text of `each` files for every language, set and size."""
    chance = random.Random(seed)
    signs = NAMES[0][1].split("|")[:8]
    for charsets, names in NAMES:
        for charset in charsets.split():
            for size, (named, plain) in SIZES.items():
                for number in range(each):
                    pool = names.split("|") + (signs if charset == "cp1252" and number % 3 == 0 else [])
                    rows = chance.choices(pool, k=named) + chance.choices(PLAIN, k=plain)
                    chance.shuffle(rows)
                    lines = (f"A{n};{name};{chance.randrange(9999) / 100}\r\n" for n, name in enumerate(rows))
                    yield charset, size, "sku;name;price\r\n" + "".join(lines)
