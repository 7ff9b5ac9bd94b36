"""The function words of each language, in normalised form."""

from baitwatch.language.text import normalise

_WORDS = {
    "en": """a about after again all also am an and any are as at be because been before being
        between both but by can could did do does don't down during each for from had has have he
        her here hers him his how i if in into is it it's its just me more most my no nor not of
        off on once only or other our out over own said says she should so some such than that the
        their them then there these they this those through to too under until up us very was we
        were what when where which while who whom why will with would you your""",
    "es": """a al algo algunas algunos ante antes aquí así aunque cada como cómo con contra cual
        cuál cuáles cuando cuándo de del desde donde dónde durante e el él ella ellas ellos en
        entre era eran es esa esas ese eso esos esta está estaba están estas este esto estos fue
        fueron ha había hace han hasta hay la las le les lo los más me mi mientras muy ni no nos
        nuestro o otra otras otro otros para pero por porque puede que qué quien quién se sea según
        ser será si sí sido sin sobre son su sus también tan te tiene tienen toda todas todo todos
        tras tu tus u un una unas uno unos y ya yo""",
    "ar": """في من على إلى عن مع أن إن أو أم ثم لكن بل لا لم لن ما ماذا لماذا متى أين كيف كم هل
        هذا هذه ذلك تلك هؤلاء هنا هناك الذي التي الذين هو هي هم هما هن أنا نحن أنت أنتم كان كانت
        كانوا يكون تكون ليس قد لقد كل بعض أي غير بين بعد قبل عند عندما حتى منذ خلال حول ضد نحو
        دون فوق تحت أمام حيث إذا إذ لو كما مما أيضا فقط جدا له لها لهم به بها فيه فيها منه منها
        عليه عليها إليه أنه أنها إلا أما و وفي ومن وقد ولا وما وهو وهي وأن وكان تم يتم لدى عبر""",
    "he": """של את על עם אל מן כי אם או גם רק אך אבל אלא לא אין יש כן כל זה זו זאת אלה אלו הוא
        היא הם הן אני אנחנו אתה אתם היה הייתה היתה היו יהיה תהיה להיות מה מי איך למה מדוע מתי
        איפה כמה האם אשר כאשר כמו כדי כך כבר עוד יותר מאוד בין אחרי לאחר לפני עד מול נגד אצל בלי
        ללא לפי בגלל למרות אז פה כאן לו לה להם לי לנו בו בה בהם שלו שלה שלהם שלי שלנו אותו אותה
        אותם עליו עליה הזה הזאת שלא שהוא שהיא ולא וגם""",
    "id": """ada adalah agar akan aku anda antara apa atas atau bagaimana bagi bahwa banyak baru
        begini begitu belum berikut bikin bisa buat bukan dalam dan dapat dari demi dengan di dia
        gak hanya harus hingga ia ingin ini inilah itu jadi jelang jika juga kalau kami kamu karena
        kata ke kembali kenapa kepada ketika kini kita lagi lain lalu lebih lewat masih mau menjadi
        mereka meski namun nggak oleh pada paling para pernah punya saat saja sama sampai sangat
        saya sebagai sebelum sebuah sebut secara sejak selama semua seperti serta setelah siapa
        soal sudah tak tanpa tapi telah tentang terhadap terkait ternyata tersebut tetap tidak
        untuk usai yang""",
    "vi": """ai bị bởi các cái cho chỉ chưa có của cùng cũng đã đang đây để đến đều đó được gì
        hay hơn khi không là lại lên mà một nào này nên nếu nhiều như nhưng những ở ra rằng rất
        rồi sau sẽ tại theo thì trên trong trước từ và vẫn vào về vì với""",
    "ro": """a acea această acest acesta aceasta acum ai al ale am ar are asta au avea avut ca
        care cât că când ce cea cei cel cele cine cu cum dacă dar de deci despre din dintre doar
        după ea ei el era este eu fără fi fie fiind foarte fost iar îi îl în într între își la le
        lor lui mai mult ne nici noi nu o pe pentru peste până poate prin sa sale sau să se spre
        sunt și tot toate un unde unei unui va vor""",
    "tr": """ama ancak artık bazı ben bile bir biri biz bu bunu çok çünkü da daha de değil diye en
        gibi göre hem hep her hiç için ile ise işte kadar karşı ki kim mi mı mu mü nasıl ne neden
        o olan olarak oldu olduğu önce sen siz sonra şey şu tüm var ve veya ya yok""",
    "pt": """a à ao aos após as às até com como da das de depois diz do dos e é ela ele eles em
        entre era essa esse esta está este eu foi foram há isso já mais mas muito na não nas no
        nos o onde os ou para pela pelo por quando que quem são se sem ser seu seus sobre sua
        também tem um uma vai você""",
    "fr": """a à après au aux avec avoir ce ces cet cette comme comment contre dans de des du elle
        elles en entre est et été être fait il ils je la le les leur leurs lui mais ne nous on ont
        ou où par pas plus pour pourquoi quand que qui sa sans se ses si son sont sur tout très un
        une vous votre y""",
    "de": """aber als am an auch auf aus bei bis das dass dem den der des die diese dieser doch
        durch ein eine einem einen einer er es für gegen haben hat ich ihr ihre im in ist kann
        mehr mit nach nicht noch nur oder sein seine sich sie sind so über um und unter vom von vor
        war warum was wenn werden wie wir wird wurde zu zum zur""",
    "it": """a ad agli ai al alla alle anche che chi ci come con cosa da dal dalla degli dei del
        della delle di dopo dove e è ecco ed era gli ha hanno i il in la le lo ma nei nel nella
        non o per perché più quando questa questo se si sono su sua sul sulla suo tra un una uno""",
    # These are here so that their neighbours' function words are not taken as evidence.
    "gl": """a á ao aos as ás ata cando co coa como con da das de desde despois do dos dun dunha e
        é en entre esta está este foi hai máis moi na nas no non nos nun nunha o os ou para pero
        pola polo por que se sen seu sobre súa tamén tras un unha xa""",
    "ca": """a al als amb aquest aquesta com contra de del dels des després el els en entre es és
        fins ha han hi i la les més no o pel pels per però que què se sense seu seva sobre també
        un una va van""",
    "nl": """aan al als bij dan dat de deze die dit door een en er geen heeft het hij hoe in is je
        maar meer met na naar niet nog of om ook op over te tegen tot uit van voor waarom was wat
        we wil wordt ze zijn""",
}
# Malay shares most of Indonesian's. What it spells or says otherwise tells the two apart.
_ONLY_INDONESIAN = "bahwa bikin bisa gak karena mau nggak saja soal usai"
_WORDS["ms"] = " ".join(set(_WORDS["id"].split()) - set(_ONLY_INDONESIAN.split())) + (
    " bahawa berkenaan berikutan boleh daripada iaitu kerana mahu manakala sahaja selepas semasa"
)

STOP_WORDS = {lang: frozenset(normalise(words).split()) for lang, words in _WORDS.items()}
