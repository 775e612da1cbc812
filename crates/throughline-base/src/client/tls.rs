//! Which authorities the client trusts, and which certificate it shows.

use std::{fs::File, io::Read, path::Path, sync::Arc};

use rustls::{
    ClientConfig, RootCertStore,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};

use crate::{ClientCert, Network};

const MOST_FILE_BYTES: usize = 4 << 20;

pub(super) struct Tls {
    pub(super) for_server: Arc<ClientConfig>,
    /// Has no client certificate, because that is a credential for the server alone.
    pub(super) for_proxy: Arc<ClientConfig>,
}

impl Tls {
    /// The system's authorities are read only if TLS `is_used`, so plain HTTP works on a machine
    /// that has none. The files that `network` names are always checked.
    pub(super) fn load(network: &Network, is_used: bool) -> Result<Self, String> {
        // The default is ring because it builds anywhere. An application may have installed another.
        #[allow(deprecated)]
        let provider = CryptoProvider::get_default()
            .cloned()
            .unwrap_or_else(|| ring::default_provider().into());
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| format!("TLS cannot be set up: {error}"))?
            .with_root_certificates(authorities(network.ca_file.as_deref(), is_used)?);
        let for_proxy = Arc::new(builder.clone().with_no_client_auth());
        let for_server = match &network.client_cert {
            Some(files) => {
                let resolver = SingleCertAndKey::from(certified_key(files, &provider)?);
                Arc::new(builder.with_client_cert_resolver(Arc::new(resolver)))
            }
            None => for_proxy.clone(),
        };
        Ok(Self {
            for_server,
            for_proxy,
        })
    }
}

fn authorities(ca_file: Option<&Path>, with_system: bool) -> Result<RootCertStore, String> {
    let mut store = RootCertStore::empty();
    if let Some(path) = ca_file {
        let file = PemFile::new("ca_file", path);
        for (certificate, number) in file.certificates()?.into_iter().zip(1..) {
            store.add(certificate).map_err(|error| {
                file.blame(&format!("certificate {number} cannot be used: {error}"))
            })?;
        }
    }
    if with_system {
        let system = rustls_native_certs::load_native_certs();
        store.add_parsable_certificates(system.certs);
        if store.is_empty() {
            let cause = system.errors.first();
            let cause = cause.map_or("none was found".into(), ToString::to_string);
            return Err(format!(
                "no certificate authority could be loaded for https ({cause}); install the system's certificates, or set SSL_CERT_FILE"
            ));
        }
    }
    Ok(store)
}

fn certified_key(files: &ClientCert, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
    let cert_file = PemFile::new("client_cert_file", &files.cert_file);
    let key_file = PemFile::new("client_key_file", &files.key_file);
    let chain = cert_file.certificates()?;
    let key = provider
        .key_provider
        .load_private_key(key_file.private_key()?)
        .map_err(|error| key_file.blame(&format!("the key cannot be used: {error}")))?;
    // rustls can compare the two, but it refuses a certificate of X.509 version 1. Older releases of
    // OpenSSL write those by default, and servers accept them.
    if let Some(public) = key.public_key()
        && !chain[0].windows(public.len()).any(|part| part == &*public)
    {
        return Err(key_file
            .blame("the key does not belong to the first certificate in `client_cert_file`"));
    }
    Ok(CertifiedKey::new(chain, key))
}

/// The errors of the PEM parser quote the file, which may hold a key, so none is passed on.
struct PemFile<'a> {
    setting: &'static str,
    path: &'a Path,
}

impl<'a> PemFile<'a> {
    fn new(setting: &'static str, path: &'a Path) -> Self {
        Self { setting, path }
    }

    fn blame(&self, reason: &str) -> String {
        let (setting, path) = (self.setting, self.path.display().to_string());
        if path.contains("-----") || path.contains('\n') {
            return format!("`{setting}` must be the path of a file, and not its contents");
        }
        format!("`{setting}`: {path}: {reason}")
    }

    fn read(&self) -> Result<String, String> {
        let mut bytes = Vec::new();
        File::open(self.path)
            .and_then(|file| {
                file.take(MOST_FILE_BYTES as u64 + 1)
                    .read_to_end(&mut bytes)
            })
            .map_err(|error| self.blame(&format!("cannot read the file: {error}")))?;
        if bytes.len() > MOST_FILE_BYTES {
            return Err(self.blame("the file is larger than 4 MiB"));
        }
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Gives at least one.
    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        let found: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(self.read()?.as_bytes()).collect();
        match found {
            Ok(certificates) if !certificates.is_empty() => Ok(certificates),
            Ok(_) => Err(self.blame(
                "the file has no `BEGIN CERTIFICATE` section; convert it to PEM with `openssl x509`",
            )),
            Err(_) => Err(self.blame("a PEM section of the file is damaged or cut short")),
        }
    }

    fn private_key(&self) -> Result<PrivateKeyDer<'static>, String> {
        PrivateKeyDer::from_pem_slice(self.read()?.as_bytes()).map_err(|_| {
            self.blame(
                "the file has no private key in PEM without a passphrase; write one with `openssl pkey`",
            )
        })
    }
}
