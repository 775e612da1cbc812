//! A client's document behind real TLS. Whatever address is asked for, the connector goes to loopback.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener},
    path::Path,
    process::Command,
    sync::Arc,
    thread,
};

use futures_util::FutureExt;
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::json;
use throughline_base::{Network, client::FixedClients};

use crate::support::{Browser, Client, REDIRECT, Reply, World};

const ID: &str = "https://app.example.com/client.json";

/// Writes `cert.pem` and `cert.key`.
fn make_certificate(folder: &Path, host: &str) {
    let settings = format!(
        "[req]\nprompt=no\ndistinguished_name=name\nx509_extensions=more\n[name]\nCN={host}\n[more]\nsubjectAltName=DNS:{host}\n"
    );
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("cert.cnf"), settings).unwrap();
    let line =
        "req -x509 -sha256 -config cert.cnf -newkey rsa:2048 -nodes -keyout cert.key -out cert.pem";
    let made = Command::new("openssl")
        .args(line.split(' '))
        .current_dir(folder)
        .output();
    let made = made.expect("this test needs the program `openssl`");
    assert!(made.status.success(), "{made:?}");
}

fn serve_document_once(folder: &Path) -> SocketAddr {
    let certificate = CertificateDer::from_pem_file(folder.join("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("cert.key")).unwrap();
    #[allow(deprecated, reason = "`throughline` uses ring too")]
    let provider = rustls::crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        let connection = ServerConnection::new(config.into()).unwrap();
        let mut stream = StreamOwned::new(connection, listener.accept().unwrap().0);
        let lines = BufReader::new(&mut stream).lines();
        if lines.map_while(Result::ok).any(|line| line.is_empty()) {
            let body =
                json!({ "client_id": ID, "client_name": "Described", "redirect_uris": [REDIRECT] })
                    .to_string();
            let answer = format!(
                "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
            stream.write_all(answer.as_bytes()).unwrap();
            stream.flush().unwrap();
        }
    });
    address
}

async fn ask(certified_host: &str, is_trusted: bool) -> Reply {
    let world = World::new();
    let (own, other) = (world.folder.join("own"), world.folder.join("other"));
    make_certificate(&own, certified_host);
    make_certificate(&other, certified_host);
    let server = serve_document_once(&own);
    let network = Network {
        ca_file: Some(if is_trusted { own } else { other }.join("cert.pem")),
        ..Network::default()
    };
    let clients = FixedClients::new(&network).unwrap();
    let resolver = |_| std::future::ready(Ok(vec![[44, 0, 0, 1].into()])).boxed();
    let connector = move |_| Ok(clients.at(server));
    let sign_in = world
        .login()
        .__documents(Arc::new(resolver), Arc::new(connector));
    let app = world.start(sign_in).await;
    Browser::of("alice")
        .get(&app, &Client(ID.into()).address(&[]))
        .await
}

#[tokio::test]
async fn a_document_counts_only_with_a_trusted_certificate_for_its_own_host() {
    let page = ask("app.example.com", true).await;
    assert!(page.text.contains("Described"), "{page:?}");
    for (host, is_trusted) in [("other.example.com", true), ("app.example.com", false)] {
        ask(host, is_trusted)
            .await
            .assert_shown(400, "cannot fetch");
    }
}
