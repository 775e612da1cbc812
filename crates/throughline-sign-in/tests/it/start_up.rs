use throughline::{Mcp, Router};
use throughline_sign_in::{Provider, SignIn};

use crate::support::{FakeProvider, ISSUER, ORIGIN, World};

#[tokio::test]
async fn wrong_addresses_and_a_missing_gate_stop_the_start() {
    let world = World::new();
    for (public_url, login_page, text) in [
        ("http://mcp.example.com", "/login?next=", "`public_url`"),
        (
            "https://mcp.example.com/mcp",
            "/login?next=",
            "`public_url`",
        ),
        ("mcp.example.com", "/login?next=", "`public_url`"),
        (ORIGIN, "/login", "as in `/login?next=`"),
        (ORIGIN, "//other.example.com/?next=", "not a login page"),
    ] {
        let sign_in = world.here(SignIn::with_login(public_url, login_page));
        let error = sign_in
            .build(world.login_mcp())
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(text), "{error}");
    }
    let open = world
        .login()
        .build(Mcp::new(Router::new()).allow_anonymous())
        .await;
    assert!(open.unwrap_err().to_string().contains("add `mcp_gate`"));
    let lax = world
        .login()
        .refresh_grace_seconds(61)
        .build(world.login_mcp())
        .await;
    assert!(
        lax.unwrap_err()
            .to_string()
            .contains("`refresh_grace_seconds` must be 60 or less")
    );
    assert!(!world.folder.exists());
}

#[tokio::test]
async fn wrong_settings_of_a_provider_stop_the_start() {
    let world = World::new();
    let fake = FakeProvider::new(&world);
    for (provider, text) in [
        (
            Provider::discover("http://id.example.com", "mcp"),
            "`issuer` must use https://",
        ),
        (
            Provider::discover("https://other.example.com", "mcp"),
            "calls itself",
        ),
        (
            Provider::discover(format!("{ISSUER}/realm"), "mcp"),
            "publishes no metadata",
        ),
        (Provider::discover(ISSUER, ""), "`client_id` is empty"),
        (fake.usual().scope("a b"), "`a b` is not a scope"),
        (
            fake.usual().authorize_param("state", "fixed"),
            "sets the parameter `state` itself",
        ),
        (
            fake.usual().userinfo_url("http://id.example.com/user"),
            "`userinfo_url`",
        ),
        (
            Provider::new("/authorize", format!("{ISSUER}/token"), "mcp"),
            "`authorize_url`",
        ),
    ] {
        let error = world
            .try_provider(fake.connect(provider))
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(text), "{error}");
    }
}

#[cfg(feature = "redis")]
#[tokio::test]
async fn redis_needs_a_key() {
    let world = World::new();
    let error = world
        .login()
        .redis("redis://redis.invalid")
        .build(world.login_mcp())
        .await;
    assert!(error.unwrap_err().to_string().contains("must share a key"));
}
