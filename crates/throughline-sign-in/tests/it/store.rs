use std::{fs, path::Path};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use hmac::{Hmac, Mac};
use redb::{Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::support::{
    Browser, Client, FakeProvider, HOUR, Logs, ORIGIN, REFUSED, World, me, with_login,
};

const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records");

async fn failure(world: &World, key: Option<&str>) -> String {
    let sign_in = key
        .into_iter()
        .fold(world.login(), |sign_in, key| sign_in.key(key));
    sign_in
        .build(world.login_mcp())
        .await
        .unwrap_err()
        .to_string()
}

#[tokio::test]
async fn grants_and_their_ends_survive_a_restart() {
    let (world, app, client) = with_login().await;
    let (kept, revoked) = (
        client.sign_in(&app, "alice").await,
        client.sign_in(&app, "alice").await,
    );
    client.revoke(&app, &revoked.access_token).await;
    drop(app);

    let app = world.start(world.login()).await;
    assert_eq!(me(&app, &revoked.access_token).await, REFUSED);
    let next = client.refresh(&app, &kept.refresh_token).await.tokens();
    assert_eq!(
        me(&app, &next.access_token).await.unwrap()["subject"],
        "alice"
    );
}

#[tokio::test]
async fn the_store_shows_no_secret_and_no_name() {
    let world = World::new();
    let provider = FakeProvider::new(&world);
    let app = world.try_provider(provider.usual()).await.unwrap();
    let tokens = provider.sign_in(&app, &Client::register(&app).await).await;
    drop(app);
    let app = world.start(world.login()).await;
    Client::register(&app).await.sign_in(&app, "alice").await;
    drop(app);

    let stored = String::from_utf8_lossy(&world.stored_bytes()).into_owned();
    let key = fs::read_to_string(world.folder.join("key")).unwrap();
    assert!(stored.contains("grant:"));
    for secret in [
        "provider-",
        "key-of-",
        "alice",
        "admin",
        &tokens.access_token[20..],
        &tokens.refresh_token[20..],
        &key,
    ] {
        assert!(!stored.contains(secret), "{secret}");
    }
    #[cfg(unix)]
    for name in [".", "key", "grants.redb"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(world.folder.join(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o077,
            0
        );
    }
}

#[tokio::test]
async fn expired_records_are_removed() {
    let (world, app, client) = with_login().await;
    for user in ["alice", "bob", "carol"] {
        client.sign_in(&app, user).await;
    }
    world.wait(30 * 24 * HOUR);
    client.sign_in(&app, "dave").await;
    drop(app);
    let database = Database::open(world.folder.join("grants.redb")).unwrap();
    let records = database.begin_read().unwrap().open_table(RECORDS).unwrap();
    // The format, the key's mark, one grant and its person's list.
    assert_eq!(records.len().unwrap(), 4);
}

#[tokio::test]
async fn a_sign_in_that_is_never_redeemed_leaves_nothing_and_shortens_nothing() {
    let (world, app, client) = with_login().await;
    client.sign_in(&app, "alice").await;
    for user in ["alice", "bob", "carol"] {
        client.code(&app, user).await;
    }
    world.wait(HOUR);
    client.code(&app, "dave").await;
    drop(app);
    let database = Database::open(world.folder.join("grants.redb")).unwrap();
    let records = database.begin_read().unwrap().open_table(RECORDS).unwrap();
    // The format, the key's mark, and a grant and a list each for alice and dave.
    assert_eq!(records.len().unwrap(), 6);
}

#[tokio::test]
async fn a_full_store_refuses_new_sign_ins_and_serves_the_old_ones() {
    let world = World::new();
    let app = world.start(world.login().__most_records(4)).await;
    let client = Client::register(&app).await;
    let tokens = client.sign_in(&app, "alice").await;
    for user in ["alice", "bob"] {
        let reply = Browser::of(user).allow(&app, &client.address(&[])).await;
        reply.assert_shown(503, "store of sign-ins");
    }
    let tokens = client.refresh(&app, &tokens.refresh_token).await.tokens();
    assert!(me(&app, &tokens.access_token).await.is_ok());
    world.wait(30 * 24 * HOUR);
    client.sign_in(&app, "bob").await;
}

/// Nothing shows these yet, so the test opens the record as a later release would.
#[tokio::test]
async fn a_grant_records_its_client_and_when_it_began() {
    let (world, app, client) = with_login().await;
    let (start, tokens) = (world.now(), client.sign_in(&app, "alice").await);
    world.wait(HOUR);
    client.refresh(&app, &tokens.refresh_token).await.tokens();
    drop(app);

    let mut key = fs::read(world.folder.join("key")).unwrap();
    for label in [
        "throughline sign-in 1",
        &format!("{ORIGIN}/mcp"),
        "login",
        "grant",
    ] {
        let mac = Hmac::<Sha256>::new_from_slice(&key).unwrap();
        key = mac.chain_update(label).finalize().into_bytes().to_vec();
    }
    let database = Database::open(world.folder.join("grants.redb")).unwrap();
    let records = database.begin_read().unwrap().open_table(RECORDS).unwrap();
    let mut all = records.iter().unwrap().map(Result::unwrap);
    let (name, value) = all
        .find(|(name, _)| name.value().starts_with("grant:"))
        .unwrap();
    let (nonce, msg) = value.value()[8..].split_first_chunk::<24>().unwrap();
    let aad = name.value().as_bytes();
    let cipher = XChaCha20Poly1305::new_from_slice(&key).unwrap();
    let plain = cipher
        .decrypt(&(*nonce).into(), Payload { msg, aad })
        .unwrap();
    let grant: Value = serde_json::from_slice(&plain).unwrap();
    assert_eq!(grant["client_id"], client.0);
    assert_eq!(grant["created_at"], start);
    assert_eq!(grant["rotated_at"], start + HOUR);
}

#[tokio::test]
async fn a_store_that_is_busy_has_another_key_or_is_of_a_later_format_is_refused() {
    let (world, app, client) = with_login().await;
    let tokens = client.sign_in(&app, "alice").await;
    assert!(
        failure(&world, None)
            .await
            .contains("another process has it open")
    );
    drop(app);
    assert!(
        failure(&world, Some("short"))
            .await
            .contains("shorter than 32 bytes")
    );
    assert!(
        failure(&world, Some(&"k".repeat(32)))
            .await
            .contains("sealed with another key")
    );

    // The key can be given instead, and an editor's line end does not change the file's.
    let key = fs::read_to_string(world.folder.join("key")).unwrap();
    fs::write(world.folder.join("key"), format!("{key}\r\n")).unwrap();
    for sign_in in [world.login(), world.login().key(&key)] {
        assert!(
            me(&world.start(sign_in).await, &tokens.access_token)
                .await
                .is_ok()
        );
    }

    let database = Database::open(world.folder.join("grants.redb")).unwrap();
    let transaction = database.begin_write().unwrap();
    let later = [&[0xff; 8][..], b"2"].concat();
    transaction
        .open_table(RECORDS)
        .unwrap()
        .insert("format", &*later)
        .unwrap();
    transaction.commit().unwrap();
    drop(database);
    assert!(failure(&world, None).await.contains("it has format 2"));

    fs::write(world.folder.join("grants.redb"), [7; 5000]).unwrap();
    assert!(
        failure(&world, None)
            .await
            .contains("grants.redb cannot be read")
    );
}

/// A store that a release wrote at the time with which a `World` begins, and what its clients hold. Never write
/// one again: every later release must read what users already have.
fn restore(folder: &str) -> (World, Value) {
    let written = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/it")
        .join(folder);
    let held: Value =
        serde_json::from_slice(&fs::read(written.join("held.json")).unwrap()).unwrap();
    let world = World::new();
    fs::create_dir_all(&world.folder).unwrap();
    fs::copy(
        written.join("grants.redb"),
        world.folder.join("grants.redb"),
    )
    .unwrap();
    fs::write(world.folder.join("key"), held["key"].as_str().unwrap()).unwrap();
    (world, held)
}

#[tokio::test]
async fn a_store_that_commit_0f0d871_wrote_opens_whole() {
    let (world, held) = restore("format-1-at-0f0d871");
    let text = |pointer| held.pointer(pointer).unwrap().as_str().unwrap();
    let (app, client) = (
        world.start(world.login()).await,
        Client(text("/client_id").into()),
    );
    assert_eq!(
        me(&app, text("/cookie/access_token")).await.unwrap()["subject"],
        "cookie-user"
    );
    assert_eq!(
        client
            .refresh(&app, text("/cookie/refresh_token"))
            .await
            .status,
        200
    );
    assert_eq!(me(&app, text("/revoked/access_token")).await, REFUSED);

    let confidential = Client(text("/confidential/client_id").into());
    assert!(
        Browser::of("bob")
            .get(&app, &confidential.address(&[]))
            .await
            .text
            .contains("An unnamed client")
    );
    let code = confidential.code(&app, "bob").await;
    assert_eq!(confidential.redeem(&app, &code, &[]).await.status, 401);
    assert_eq!(
        confidential
            .redeem(
                &app,
                &code,
                &[("client_secret", text("/confidential/client_secret"))]
            )
            .await
            .status,
        200
    );
    drop(app);

    let provider = FakeProvider::new(&world);
    provider.behaviour().issued = 1;
    let app = world.try_provider(provider.usual()).await.unwrap();
    assert_eq!(
        me(&app, text("/provider/access_token")).await.unwrap()["claims"]["groups"],
        json!(["staff"])
    );
    world.wait(600);
    assert_eq!(
        me(&app, text("/provider/access_token")).await.unwrap()["token"],
        "2"
    );
}

#[tokio::test]
async fn a_cut_file_is_reported_in_words_and_an_emptied_one_is_logged() {
    let logs = Logs::capture();
    let (world, app, client) = with_login().await;
    client.sign_in(&app, "alice").await;
    drop(app);
    let (whole, path) = (world.stored_bytes(), world.folder.join("grants.redb"));
    for length in [5, 100, 4096, whole.len() / 2, whole.len() - 1] {
        fs::write(&path, &whole[..length]).unwrap();
        let message = failure(&world, None).await;
        assert!(
            message.contains("cut short or damaged") && !message.contains("panic"),
            "{length}: {message}"
        );
    }
    assert!(!logs.text().contains("was empty"));
    fs::write(&path, "").unwrap();
    world.start(world.login()).await;
    assert!(logs.text().contains("grants.redb was empty or missing"));
}

#[tokio::test]
async fn a_store_and_tokens_of_format_1_still_work() {
    let (world, held) = restore("format-1");
    let text = |pointer| held.pointer(pointer).unwrap().as_str().unwrap();
    let client = Client(text("/client_id").into());

    let app = world.start(world.login()).await;
    let seen = me(&app, text("/login/access_token")).await.unwrap();
    assert_eq!(
        (&seen["subject"], &seen["token"]),
        (&json!("alice"), &json!("alice"))
    );
    assert_eq!(seen["scopes"], json!(["notes"]));
    assert_eq!(
        client
            .refresh(&app, text("/login/refresh_token"))
            .await
            .status,
        200
    );
    assert_eq!(client.redeem(&app, text("/code"), &[]).await.status, 200);
    assert!(
        Browser::of("bob")
            .get(&app, &client.address(&[]))
            .await
            .text
            .contains("Helper")
    );
    drop(app);

    let provider = FakeProvider::new(&world);
    provider.behaviour().issued = 1;
    let app = world.try_provider(provider.usual()).await.unwrap();
    let seen = me(&app, text("/provider/access_token")).await.unwrap();
    assert_eq!(
        (&seen["token"], &seen["claims"]["roles"]),
        (&json!("1"), &json!(["admin"]))
    );
    world.wait(60);
    let next = client
        .refresh(&app, text("/provider/refresh_token"))
        .await
        .tokens();
    assert_eq!(me(&app, &next.access_token).await.unwrap()["token"], "2");
}
