"""Ways in which people paste secrets, written by a model. The secrets are generated, so no scanner sees a leak.

In each shape, a name in angle quotes stands for a secret of that sort. `benchmarks/redaction.py` counts the misses.
"""

# ruff: noqa: RUF001

import re
import string

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
WORDS = "amber basket canyon dolphin ember falcon garden harbor island jungle kitten lemon marble nectar orbit pepper"


def _drawn(rng, alphabet, size):
    return "".join(rng.choices(alphabet, k=size))


def _password(rng):
    """One of the sorts that people choose, or that a password manager does."""
    word = rng.choice(WORDS.split())
    number = str(rng.randint(10, 2030))
    sign = rng.choice("!@#$*")
    choices = [
        word.title() + number + sign,
        word + number,
        word.title() + sign + number + _drawn(rng, string.ascii_lowercase, 2),
        word.title().replace("a", "4").replace("e", "3").replace("o", "0") + sign + number,
        _drawn(rng, ALNUM, 16),
        _drawn(rng, ALNUM, 7) + sign + _drawn(rng, ALNUM, 8),
    ]
    return rng.choice(choices)


def _card(rng):
    digits = "4" + _drawn(rng, string.digits, 14)
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(digits))
    return rng.choice(["", " ", "-"]).join(re.findall("....", digits + str(-total % 10)))


SORTS = {
    "password": _password,
    "card": _card,
    "word": lambda rng: "".join(rng.sample(WORDS.split(), 2)),
    "phrase": lambda rng: "-".join(rng.sample(WORDS.split(), 4)),
    "words": lambda rng: " ".join(rng.sample(WORDS.split(), 12)),
    "key": lambda rng: _drawn(rng, ALNUM, rng.choice([24, 32, 40])),
    "hex": lambda rng: _drawn(rng, HEX, 32),
    "hex64": lambda rng: _drawn(rng, HEX, 64),
    "base32": lambda rng: _drawn(rng, string.ascii_uppercase + "234567", 32),
    "base64": lambda rng: _drawn(rng, ALNUM + "+/", 43) + "=",
    "digits": lambda rng: _drawn(rng, string.digits, 6),
    "uuid": lambda rng: "-".join(_drawn(rng, HEX, size) for size in (8, 4, 4, 4, 12)),
}


def paste(shape, rng):
    """A text of this shape, and the secret in it."""
    before, sort, after = re.split("[«»]", shape)
    secret = SORTS[sort](rng)
    return before + secret + after, secret


def leaks(secret, text):
    """Whether eight characters in a row, or all of a shorter secret, are left."""
    return any(secret[at : at + 8] in text for at in range(max(len(secret) - 7, 1)))


# The rules were written with these in view.
DEVELOPMENT = {
    "cookies": (
        "curl https://app.example.test -b 'theme=dark; user_session=«key»'",
        "curl --cookie 'PHPSESSID=«hex»' localhost",
        "Set-Cookie: sid=«key»; Path=/; HttpOnly",
        '{"Cookie": "remember=«key»"}',
        "JSESSIONID=«hex»",
        "my session cookie is «key»",
        ".example.test\tTRUE\t/\tTRUE\t1900000000\tlogged\t«key»",
    ),
    "signed addresses": (
        "https://files.example.test/r.pdf?X-Amz-Expires=300&X-Amz-Signature=«hex64»",
        "https://a.blob.example.test/c?sv=2022-11-02&sp=r&sig=«base64»",
        "https://cdn.example.test/v.mp4?Expires=1900000000&Signature=«key»&Key-Pair-Id=K1",
        "https://app.example.test/callback?code=«key»&state=1",
        "https://app.example.test/password/reset/«key»",
        "https://maps.example.test/api?key=«uuid»",
    ),
    "prose": (
        "credentials are admin:«password»",
        "password for postgres: «password»",
        "use admin / «password» to log in",
        "The password is «word».",
        "the passphrase is «phrase»",
        "the password that we set yesterday is «password», try it",
        "«password» is the password",
        "log in as bob with «password»",
        "user: bob pw: «password»",
        "Password:\n«password»",
        "Password:\n\n```\n«word»\n```",
        "my PIN is «digits»",
        "| user | password |\n| --- | --- |\n| admin | «password» |",
    ),
    "other languages": (
        "Passwort: «password»",
        "Das Kennwort für die Datenbank lautet «password».",
        "le mot de passe est «password»",
        "la contraseña es «password»",
        "a senha é «password»",
        "пароль: «password»",
        "数据库密码是«password»，请连接",
        "パスワードは「«password»」です",
        "비밀번호는 «password»입니다",
        "ŞİFRE: «password»",
    ),
    "flags": (
        "sqlcmd -U sa -P «password» -Q 'select 1'",
        "sqlplus shop/«password»@orders",
        "htpasswd -b users admin «password»",
        "openssl pkcs12 -in a.p12 -passin pass:«password»",
        "echo «password» | sudo -S ls",
        "echo '«word»' | docker login -u me --password-stdin",
        "keytool -list -storepass «word» -keystore a.jks",
        "ldapsearch -x -D cn=admin \\\n  -w «word» -b dc=example",
        "unzip -P «word» a.zip",
        "7z x -p«word» a.7z",
        "smbclient //files/share -U bob%«word»",
        "ssh-keygen -t ed25519 -N '«word»' -f id",
        "rabbitmqctl add_user bob «word»",
        "ConvertTo-SecureString '«word»' -AsPlainText -Force",
        "echo 'root:«word»' | chpasswd",
        "http -a bob:«word» localhost:8000",
    ),
    "configuration": (
        "DB_PW=«password»",
        "REDIS_AUTH=«password»",
        '<add key="DbPassword" value="«password»" />',
        "<key>Password</key>\n<string>«word»</string>",
        '{"name": "DB_PASSWORD", "value": "«word»"}',
        "requests.get(url, auth=('admin', '«password»'))",
        "smtp.login('me', '«word»')",
        "db:5432:shop:app:«password»",
        "requirepass «password»",
        "password: |\n  «word»",
        'psk="«word»"',
        '"auth": "«base64»"',
        "PRIVATE_KEY=0x«hex64»",
    ),
    "seeds": (
        "TOTP_SEED=«base32»",
        "otpauth://totp/Shop:bob?secret=«base32»&issuer=Shop",
        'MNEMONIC="«words»"',
        "my seed phrase is: «words». Is it valid?",
    ),
    "cards": ("card «card» exp 12/31", "It declines «card», why?", '{"number": "«card»"}'),
}

# These were held out from the first version of the rules, which was then improved with them in view.
SECOND = {
    "cookies": (
        "document.cookie = 'auth_v2=«key»; path=/'",
        "requests.get(url, cookies={'laravel_session': '«key»'})",
        "wget --header='Cookie: a=1; _gitlab_session=«hex»' https://git.example.test",
        "cf_clearance=«key»; __cf_bm=1",
        "connect.sid    s%3A«key»    localhost    /    Session",
        "await context.addCookies([{ name: 'li_at', value: '«key»', domain: '.example.test' }])",
    ),
    "signed addresses": (
        "https://storage.example.test/o/a.png?alt=media&token=«uuid»",
        "https://meet.example.test/j/8123456789?pwd=«key».1",
        "https://calendar.example.test/ical/me/private-«hex»/basic.ics",
        "https://fn.example.test/api/run?code=«base64»",
        "https://mainnet.rpc.example.test/v3/«hex»",
        "https://www.example.test/s/report.pdf?rlkey=«key»&dl=0",
        "rtmp://live.example.test/app/ with stream key «key»",
    ),
    "prose": (
        "ssh into 10.0.0.4 as deploy, pw «password»",
        "test account: qa@example.test / «password»",
        "I changed the root password from the default to «password» and now it fails",
        "wifi: ShopGuest, key: «password»",
        "Username: admin\nPass: «word»",
        "Here are the creds\n\nadmin\n«password»\n",
        "the zip is encrypted, unlock it with «password»",
        "sudo password is «word», go ahead",
        "Enter password: «password»\nERROR 1045 (28000): Access denied",
        "the 2FA code is «digits»",
        "Password (staging): «word»",
        "try password «password» instead",
        "PASSWORD\n«password»",
        "My pasword is «password»",
        "u: admin p: «password»",
        "Client ID: shop-web\nClient Secret:\n«uuid»",
        "the api key for the weather service is «uuid»",
        "use this token «hex64» for the webhook",
    ),
    "other languages": (
        "Mein Datenbankpasswort ist «word».",
        "het wachtwoord voor de server is «password»",
        "Mot de passe : «word»",
        "la password è «password»",
        "usuario admin, clave «password»",
        "hasło do bazy to «password»",
        "логин admin, пароль «password»",
        "密码：«digits»",
        "管理者のパスワードを«password»に変更しました",
        "mật khẩu là «password»",
    ),
    "flags": (
        "az sql server create -n shop --admin-user sa --admin-password «password»",
        "kubectl create secret generic db --from-literal=pw=«word»",
        "gh secret set DEPLOY_TOKEN --body «key»",
        "aws ssm put-parameter --name /shop/db/password --type SecureString --value «password»",
        "nmcli dev wifi connect Shop password «word»",
        "cqlsh db -u cassandra -p «password»",
        "xfreerdp /u:bob /p:«password» /v:host",
        "lftp -u bob,«password» ftp.example.test",
        "plink -ssh bob@host -pw «word»",
        "net user bob «password» /add",
        "mysqladmin -u root password '«word»'",
        "./gradlew publish -PsigningPassword=«word»",
        "sudo -S apt update <<< '«password»'",
        "redis> AUTH «password»",
        "wpa_passphrase Shop «password»",
        "gpg --batch --passphrase «word» -d a.gpg",
    ),
    "configuration": (
        "define('DB_PASSWORD', '«word»');",
        "spring.datasource.password: «word»",
        "ENV ADMIN_PASSWORD «word»",
        'variable "db_password" {\n  type    = string\n  default = "«password»"\n}',
        "NEO4J_AUTH=neo4j/«word»",
        "password = os.getenv('DB_PASSWORD', '«word»')",
        "const pass = process.env.PASS || '«password»'",
        "mysqli_connect('localhost', 'root', '«password»', 'shop');",
        "await page.fill('#password', '«word»')",
        "PresharedKey = «base64»",
        "host,user,password\ndb1,app,«password»",
        "ansible_become_pass: «word»",
        "data:\n  tls.key: «base64»",
        "enable secret 0 «password»",
        "SET PASSWORD FOR 'app'@'%' = '«word»';",
        "APP_KEY=base64:«base64»",
        "new Client({ host, user: 'app', pass: '«word»' })",
    ),
    "seeds": (
        "2FA setup code: «base32»",
        "pyotp.TOTP('«base32»').now()",
        "Wallet.fromPhrase(\n  '«words»'\n)",
        "restore from these 12 words:\n«words»",
        "my recovery code is «hex»",
    ),
    "cards": ("Visa: «card»\nExpiry: 04/29", "pay with «card».", "card_number=«card»&cvc=123"),
}

# These were written once the rules were done, and first measured without changing the rules.
HELD_OUT = {
    "cookies": (
        "cookie\n_ga=GA1.1.1; __Secure-next-auth.session-token=«key»",
        "curl 'https://a.example.test/api' \\\n  -H 'x-csrftoken: «key»' \\\n  --compressed",
        "$session.Cookies.Add((New-Object System.Net.Cookie('ASP.NET_SessionId', '«hex»', '/', 'a.test')))",
        "localStorage.setItem('jwt', '«key»')",
        "wordpress_logged_in_1=«hex64»",
    ),
    "signed addresses": (
        "https://img.example.test/a.jpg?w=200&s=«hex»",
        "https://example.test/unsubscribe?t=«key»",
        "wss://gw.example.test/socket?apikey=«uuid»&v=1",
        "https://auth.example.test/#access_token=«key»&token_type=bearer",
        "https://hc.example.test/share/#key=«base64»",
    ),
    "prose": (
        "The staging box is 10.1.2.3, root, «password»",
        "Login with testuser and «password», then open Settings",
        "its still asking for a password, I typed «password» twice",
        "admin password -> «password»",
        "set my password to «word» please",
        "pwd - «password»",
        "email: bob@example.test\npassword : «word»",
        "Grafana creds: admin/«password»",
        "Temporary password issued by IT (expires on Friday): «password»",
        "- **Password**: `«word»`",
        "I generated an app password in the account settings, and it gave me «password»",
        "here is the new one, the old key was revoked: «key»",
        "The keystore's password and the alias's are both «password».",
        "Your API token\n\n    «key»\n\nKeep it safe.",
        "the shared secret is «phrase»",
        "bearer «key»",
    ),
    "other languages": (
        "Benutzer admin, PW «password»",
        "Le mdp de la base c'est «password»",
        "mi contraseña de MySQL: «word»",
        "Lösenordet är «password»",
        "пароль от базы — «password»",
        "用户名 admin 密码 «password»",
        "APIキーは «key» です",
        "la clé API est «key»",
        "şifrem «password»",
    ),
    "flags": (
        "docker run -e MYSQL_ROOT_PASSWORD=«word» mysql:8",
        "helm install db chart --set auth.rootPassword=«word»",
        "influx -username admin -password «word»",
        "clickhouse-client --user default --password «word»",
        "psql 'host=db user=app password=«word» sslmode=require'",
        "vault login «key»",
        "ngrok config add-authtoken «key»",
        "twine upload -u me -p «password» dist/*",
        "signtool sign /f a.pfx /p «password» app.exe",
        "mount -t cifs //nas/a /mnt -o username=bob,password=«word»,vers=3",
        "git config --global github.token «hex»",
        "cmdkey /add:host /user:bob /pass:«password»",
        "security unlock-keychain -p «password» build.keychain",
        "setx API_KEY «hex»",
    ),
    "configuration": (
        "$db['default']['password'] = '«word»';",
        "storePassword '«word»'",
        '<property name="hibernate.connection.password">«word»</property>',
        "SECRET_KEY = 'django-insecure-«password»'",
        "secret_key_base: «hex64»",
        "users:\n  - name: bob\n    plain_text_passwd: «word»",
        'new UsernamePasswordAuthenticationToken("bob", "«password»")',
        "INSERT INTO users (name, password) VALUES ('bob', '«password»');",
        "cy.get('[name=password]').type('«word»')",
        'req.SetBasicAuth("bob", "«word»")',
        "DATADOG_API=«hex»",
        "x-functions-key: «base64»",
        ":password => '«word»'",
        'sasl.jaas.config=PlainLoginModule required username="a" password="«word»";',
    ),
    "seeds": (
        "authenticator key: «base32»",
        "Secret Recovery Phrase\n«words»",
        "accounts: { mnemonic: '«words»' }",
        "the private key of my test wallet: 0x«hex64»",
    ),
    "cards": ("Kreditkarte «card», gültig bis 04/29", "bob,«card»,12/30", "fill('#cc', '«card»')"),
}
