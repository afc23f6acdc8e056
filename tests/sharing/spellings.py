"""Everyday ways to write a secret, and harmless text that looks like them. Tokens are assembled, for scanners' sake."""

from tests.sharing.kit import PASSWORD, WORD

JUMBLE = "q7Zx" * 9
HEX = "3fa9c1" * 8

TOKENS = [
    *(
        start + JUMBLE
        for start in ("sk-" + "ant-api03-", "sk-" + "proj-", "gh" + "p_", "gh" + "s_", "github" + "_pat_")
    ),
    *(start + JUMBLE for start in ("xox" + "b-12-34-", "gl" + "pat-", "gl" + "rt-", "hf_", "np" + "m_", "wh" + "sec_")),
    *(start + JUMBLE for start in ("sk_" + "live_", "sk_" + "test_", "AK" + "C", "dckr" + "_pat_", "ya" + "29.")),
    "AK" + "IA" + "Q7ZX" * 4,
    "AI" + "za" + JUMBLE[:35],
    "S" + "K" + HEX[:32],
    HEX[:32] + "-us" + "12",
    "sq0" + "csp-" + (JUMBLE * 2)[:43],
    "S" + f"G.{JUMBLE[:22]}.{(JUMBLE * 2)[:43]}",
    f"M{JUMBLE[:23]}.{JUMBLE[:6]}.{JUMBLE[:27]}",
    "123456789:" + "AA" + JUMBLE[:33],
    ".".join(["ey" + "J" + JUMBLE, "ey" + "J" + JUMBLE * 40, JUMBLE]),
    "AGE-SECRET-" + "KEY-1" + JUMBLE.upper() * 2,
]

# `@@` stands for the secret. These are masked even where it is a plain word.
ANY_VALUE = r"""
DB_PASSWORD=@@
DB_PASSWORD_PROD=@@
export MYSQL_PWD=@@
PGPASSWORD=@@ psql -h db
SMTP_PASS=@@ # for staging
GITHUB_TOKEN=@@
SECRET_KEY_BASE=@@
JWT_SECRET='@@'
docker run -e POSTGRES_PASSWORD=@@ postgres
      - REDIS_PASSWORD=@@
      POSTGRES_PASSWORD: @@
DB_PASSWORD=${DB_PASSWORD:-@@}
ENV API_KEY @@
set -gx API_TOKEN @@
$env:DB_PASSWORD = "@@"
DB_PASSWORD ?= @@
  master_password         = "@@"
variable "db_password" {⏎  type    = string⏎  default = "@@"⏎}
- name: DB_PASSWORD⏎  value: @@
- name: DB_PASSWORD⏎  value: "@@"
    11→  - name: DB_PASSWORD⏎    12→    value: @@
+  - name: API_KEY⏎+    value: '@@'
{"name": "DB_PASSWORD", "value": "@@"}
kind: Secret⏎metadata:⏎  name: db⏎data:⏎  connection: @@⏎type: Opaque
data:⏎  connection: @@⏎kind: Secret
password: @@
  client_secret: "@@"
password: |⏎  @@⏎user: me
{"password": "@@"}
{"accessToken":"@@","expires":3600}
{'db_passwd': '@@'}
'password' => '@@',
define('DB_PASSWORD', '@@');
password: str = "@@"
const apiKey = `@@`;
dbPassword := "@@"
config["password"] = "@@"
connect(user="me", password="@@")
os.getenv("DB_PASSWORD", "@@")
const secret = process.env.JWT_SECRET || '@@'
source.setPassword("@@");
#define WIFI_PASSWORD "@@"
<password>@@</password>
<add key="ApiKey" value="@@" />
<property name="hibernate.connection.password" value="@@"/>
<string name="api_key">@@</string>
[client]⏎password = @@
spring.datasource.password=@@
aws_secret_access_key = @@
Server=db;User Id=sa;Password=@@;Encrypt=true
Server=db;Pwd=@@;
machine db login me password @@
machine db⏎  login me⏎  password @@
db:5432:shop:me:@@
//registry.example.com/:_authToken=@@
mysqldump -u root -p@@ shop
mysql -h db -P 3306 -uroot -p'@@' shop
mysql --password=@@ shop
tool --password @@ --verbose
java -Ddb.password=@@ -jar app.jar
sshpass -p @@ ssh far
docker login -u me -p @@ registry.example.com
redis-cli -h db -a @@ ping
sqlcmd -S db -U sa -P '@@'
openssl rsa -passin pass:@@ -in a.pem
curl -s -u me:@@ https://db.example.com
curl --user "me:@@" https://db.example.com
curl -d 'user=me&password=@@&remember=1' https://db.example.com
curl -H "X-Api-Key: @@" https://db.example.com
postgres://app:@@@db/shop
redis://:@@@cache:6379/0
CREATE USER me IDENTIFIED BY '@@';
ALTER ROLE me WITH PASSWORD '@@';
requests.get(url, auth=("me", "@@"))
    12⇥DB_PASSWORD=@@
config/app.yml:7:  password: @@
␛[32mDB_PASSWORD=@@␛[0m
"""

# These names or places tell only with a value that is no word.
ODD_VALUE = r"""
STRIPE_KEY = "@@"
MAILGUN_KEY=@@
token: @@
{"auth": "@@"}
_auth=@@
client-key-data: @@
Authorization: Bearer @@
authorization: token @@
Authorization: Basic @@
{"Authorization": "Bearer @@"}
Cookie: theme=dark; session=@@; lang=en
https://db.example.com/x?se=1&sig=@@&sp=r
https://db.example.com/x?access_token=@@&page=2
aws configure set aws_secret_access_key @@
requirepass @@
The password is @@.
Log in with password @@ and look
"""

SECRETS = [
    *(("Use @@ here", token) for token in TOKENS),
    *((line, value) for line in ANY_VALUE.strip("\n").split("\n") for value in (PASSWORD, WORD)),
    *((line, value) for line in ODD_VALUE.strip("\n").split("\n") for value in (PASSWORD, JUMBLE)),
    ("https://@@@git.example.com/a.git", HEX[:40]),
    ("https://api.telegram.org/bot@@/getMe", TOKENS[-3]),
    ("/api/webhooks/123/@@", JUMBLE * 2),
    ("postgres://app:@@@db/shop", "with@sign"),
    ("DB_PASSWORD='@@'", "has three words"),
    ('password = "@@"', 'a\\"quote9'),
    ("DB_PASSWORD=@@", "p@ss(w0rd)!#x"),
    ("DB_PASSWORD=@@", "$2b$12$" + JUMBLE),
    ("password: @@", "Tr0ub4dor&3"),
    ("password: @@", "S3cret!"),
    ("password: @@", "73914682"),
    ("password: @@", "pässwörd-ñ"),
    ("AccountName=a;AccountKey=@@;EndpointSuffix=b", JUMBLE * 2 + "+/=="),
    ("APP_KEY=@@", f"base64:{JUMBLE}="),
    ("HEROKU_KEY: @@", "-".join(HEX[:length] for length in (8, 4, 4, 4, 12))),
]

HARMLESS = rf"""
SORT_KEY=created_at
SORT_KEY = "created_at_2024"
PARTITION_KEY=tenant42id
cache_key = "user:1234:profile"
primary_key=True
key = "settings2024"
<li key={{item.id}}>
max_tokens=4096
max_tokens: 100000000
MAX_TOKENS=100000
"input_tokens": 123456
tokenizer = "cl100k_base"
next_page_token = "{JUMBLE}"
token = read_token2(path)
token = tokens[0]
token = "identifier"
password = os.environ["DB_PASSWORD"]
password = os.getenv("DB_PASSWORD")
password = input("Password: ") or ask("again")
password: settings.db2_password,
password: str
password: Optional[str] = None
password: string;
this.key=n,this.sibling=null
{{email:!0,password:!0,range:!0}}
e.Pass=function(){{return r2}}
case"topKeyUp":return-1!==b2.indexOf(t)
def check(secret=None):
auth = "{{user}}:{{password}}@".format(user)
"result_key": "Ipv6Pools"
self.password = password
def log_in(given):⏎    password = given
connect(user=user, password=pw)
const apiKey = process.env.API_KEY;
const secret = await load();
if password == other:
print("password: " + password + "!")
fields = ["password", "email"]
"password": "Password"
"password": "Enter your password"
API_KEY=$OTHER_KEY_2
API_KEY=${{API_KEY}}
API_KEY=getenv('X')
API_KEY=<your key>
API_KEY=your-api-key-here
DB_PASSWORD=⏎DB_HOST=database1
password: ${{{{ secrets.DB_PASSWORD }}}}
password = var.db_password
PASSWORD_MIN_LENGTH=12
DB_PASSWORD_FILE=/run/secrets/db
TOKEN_URL=https://example.com/oauth2/token
secretName: db-credentials2
secret: SecretManagerClient
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      key: password
- name: LOG_LEVEL⏎  value: debug2024
kind: ConfigMap⏎data:⏎  colour: blue
PWD=/home/user1/app
PASS: test_login_works
bypass=enabled1
author = "someone1984"
credentials: "include"
--token TOKEN --password $PASSWORD1
the --password option is required
mysql -u root -p shop
mkdir -p build2024/out
docker run -p 8080:80 -u 1000:1000 app
commit {HEX[:40]}
sha256:{HEX}{HEX[:16]}
"id": "toolu_01{JUMBLE[:22]}"
"call_id": "call_{JUMBLE[:24]}"
a task-queue-with-a-rather-long-name
http://localhost:8080/a@b
ssh://git@example.com:22/a.git
Bearer authentication-scheme
the login and password fields are required
Password: must have eight characters
{{"auth": "^1.2.3", "url": "?key=username"}}
APACHELICENSEVERSIONTWO at 8.8.8.8
""".strip("\n").split("\n")


def spelled(line):
    return line.replace("⏎", "\n").replace("⇥", "\t").replace("␛", "\x1b")
