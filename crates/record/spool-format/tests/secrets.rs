//! Masking of secrets. In these lines `¦` parts the arguments, and `«…»` is what must be masked.

use wakeline_spool_format::{mask_secrets, mask_url_in_path};

fn masked(line: &[u8]) -> Vec<u8> {
    let mut line = line.to_vec();
    let length = mask_secrets(&mut line);
    line.truncate(length);
    line
}

const LINES: &str = r#"
train¦--token=«hf_abc123»¦--epochs=3
train¦--hf-token¦«hf_abc123»¦data
train¦--password¦«two words; & more»¦--passwd=«with space»¦-pass¦«-dash9»
env¦PGPASSWORD=«1234»¦AWS_SECRET_ACCESS_KEY=«a/b+c»¦WANDB_API_KEY=«abc»¦MYSQL_PWD=«abc»¦GH_TOKEN2=«abc»¦psql
env¦SECRET_KEY_BASE=«abc»¦DB_PASS=«abc»¦AWS_ACCESS_KEY_ID=«abc»¦OPENAI_KEY=«abc»¦PWD=/home/me
java¦-Djavax.net.ssl.keyStorePassword=«abc»¦--clientSecret¦«abc»¦--apiKey=«abc»¦--APIKey=«abc»
env¦GITHUB_TOKEN_RO=«Ab3dE6»¦API_KEY_PROD=«Ab3dE6»¦tool¦--use_auth_token¦«hf_Ab3dE6»¦--api-keys=«Ab3,dE6»
sh¦-c¦echo «ghp_0123456789abcdefghijABCDEFGHIJ012345» | login; python hf_prepare_the_whole_dataset_again.py
az¦--connection-string¦AccountName=me;AccountKey=«a/b==»;Suffix=net
docker¦run¦--env=API_TOKEN=«abc»¦-e¦X_SECRET=«abc»¦image
aws¦configure¦set¦aws_secret_access_key¦«abc»
tool¦--key¦«sk-Ab3dE6»¦--key=«0123456789abcdef»
sh¦-c¦TOKEN=«abc» ./job --password «abc»; echo done
sh¦-c¦export TOKEN=«abc»; ./job --password '«a b»' --secret="«a \" b»" --token «a\ b»|cat
sh¦-c¦curl -H "Authorization: «Bearer abc»" -H 'X-Api-Key: «abc»' -H 'Accept: text/plain' url
sh¦-c¦job --token \⏎  «abc» --n 1
sh¦-c¦ssh host "job --token «abc»" && job --token \"«a b»\" next
curl¦-H¦Authorization: «Basic abc==»¦--header=Proxy-Authorization: «Digest a=b»¦-H¦Cookie: «a=b; c=d»
curl¦-H¦PRIVATE-TOKEN: «abc»¦-u¦me:«abc»¦-ume:«abc»¦--user¦«sk_abc»:¦--oauth2-bearer¦«abc»
curl¦-H¦Authorization: «Digest username="me", response="abc"»¦-H¦Cookie: «a="abc"»¦url
sh¦-c¦curl -H 'Cookie: «a="abc"; b=c»' -H "Cookie: «a=\"abc\"»" url
env¦PIP_INDEX_TOKEN=«Ab3dE6»¦AZURE_PRIMARY_KEY=«Ab3dE6»¦node¦--join-token¦«Ab3dE6»¦--primary-key¦user_id
tool¦{"api_keys": [«"Ab3dE6", "Fg7hI8"»], "stop_tokens": ["</s>"]}
curl¦-H¦Content-Type: a; charset=utf-8¦-u¦me:«abc»¦-sSu¦me:«abc»¦--proxy¦me:«abc»@host:1
mysql¦-e¦select 1;¦-p«abc»
sh¦-c¦curl -H 'A: a; b' \⏎ -u me:«abc» url && sort -b file; mariadb-dump -p«abc»
python¦-c¦os.environ['HF_TOKEN'] = '«abc»'; $ENV{API_TOKEN}="«abc»"; f(password => "«abc»", token=>'«abc»')
sh¦-c¦job --password="«ab"cd» --token '«ab'"'"'cd»' --secret «abc»; aws configure set aws_secret_access_key «abc»
env¦DBPASS=«Ab3dE6»¦http_proxy=me:«abc»@host:1¦https_proxy=http://me:«abc»@host¦no_proxy=a,b¦tool¦--authkey=«Ab3dE6»¦redis://«abc»@host
pytest¦test_auth¦tests¦--lowpass¦300¦--proxy¦host:8080
tool¦--header¦X-Custom: Bearer «abc»
tool¦{"user": "me", "password": "«a\"b»", "apiKey":"«abc»", "max_tokens": 5}
tool¦{"auth": {"user": "me", "token": "«abc»"}, "headers": {"Authorization": "«Bearer abc»"}}
sh¦-c¦tool "{\"password\": \"«abc»\", \"n\": 1}" '{"secret":"«abc»"}'
python¦-c¦login(token='«abc»', password = "«abc»"); run(["job", "--token", "«abc»"])
psql¦postgresql://me:«abc»@localhost:5432/db¦redis://:«abc»@host¦amqp://me@corp:«a@b»@host/x
psql¦--db=mysql://me:«a/b#c?d»@host/db¦host=db password=«abc» user=me¦Server=x;Pwd=«abc»;Uid=me
git¦clone¦https://«ghp_abc»@example.org/a.git¦https://«abc»:x-oauth-basic@example.org
get¦https://example.org/a?X-Amz-Credential=«a%2Fb»&X-Amz-Expires=60&X-Amz-Signature=«abc»
get¦https://example.org/a?sv=1&sig=«abc»&access_token=«abc»&key=«AIzaAb3dE6»&page=2
mysql¦-uroot¦-p«abc»¦db
/usr/bin/sshpass¦-p¦«abc»¦true
llm¦--max-tokens¦4096¦--max_new_tokens=5¦--tokenizer¦gpt2¦--eos-token¦</s>¦TOKENIZERS_PARALLELISM=false
sort¦--key=2¦--key¦2,2n¦--key=1.3,1.5nr¦--sort-key=name¦--key=user_id¦--key¦/etc/tls/a.pem
tool¦--token-file¦a.txt¦--password-stdin¦x¦--no-password¦db¦--password¦--verbose¦--keyboard=us¦--bypass=1
tool¦--monkey=1¦--author=me¦--passes¦3¦grep¦password¦notes.txt¦mkdir¦-p¦a
get¦ssh://git@example.org/a¦https://example.org:8080/a@b¦https://example.org/@me¦me@host:path
llm¦--train-tokens¦300_000_000¦--token-budget=8192¦--key-file¦Keys2.pem¦--input-keys¦text,label¦--tokens¦4096
mysql¦-p¦db
"#;

fn bytes(line: &str) -> Vec<u8> {
    format!("{}\0", line.replace('¦', "\0").replace('⏎', "\n")).into_bytes()
}

#[test]
fn secrets_are_masked_and_nothing_else_is() {
    let mut wrong = Vec::new();
    for line in LINES.trim().lines() {
        let pieces = line.split(['«', '»']).enumerate();
        let expected: String = pieces
            .map(|(index, piece)| if index % 2 == 1 { "***" } else { piece })
            .collect();
        let got = masked(&bytes(&line.replace(['«', '»'], "")));
        if got != bytes(&expected) {
            let got = String::from_utf8_lossy(&got).replace('\0', "¦");
            wrong.push(format!("{expected}\n{got}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

/// The recorder cuts a long line, and a panic there would end the traced program.
#[test]
fn any_piece_of_a_line_keeps_its_arguments() {
    let count = |line: &[u8]| line.iter().filter(|&&byte| byte == 0).count();
    for line in LINES.lines() {
        let line = bytes(&line.replace(['«', '»'], ""));
        for start in 0..line.len() {
            for end in start..=line.len() {
                assert_eq!(count(&masked(&line[start..end])), count(&line[start..end]));
            }
        }
    }
}

#[test]
fn a_secret_that_is_cut_short_is_still_masked() {
    for (line, expected) in [
        ("a\0--token=abcdef", "a\0--token=***"),
        ("a\0--token\0ab", "a\0--token\0**"),
        ("a\0{\"token\": \"abcdef", "a\0{\"token\": \"***"),
    ] {
        assert_eq!(masked(line.as_bytes()), expected.as_bytes());
    }
}

#[test]
fn a_path_loses_only_the_secrets_of_a_url() {
    for (path, expected) in [
        (
            "/w/https:/me:abcdef@host/a.git/.git",
            "/w/https:/me:***@host/a.git/.git",
        ),
        (
            "/w/https:/host/a?sig=abcdef&n=1",
            "/w/https:/host/a?sig=***&n=1",
        ),
        ("/w/file:a.db?key=Ab3dE6", "/w/file:a.db?key=***"),
        ("/data/token=cat/me:you@host", "/data/token=cat/me:you@host"),
    ] {
        let mut path = Vec::from(path);
        let length = mask_url_in_path(&mut path);
        assert_eq!(&path[..length], expected.as_bytes());
    }
}
