use std::path::PathBuf;

/// How another server is reached. The default is directly, trusting the system's authorities.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Network {
    /// Whether `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` are honoured.
    pub uses_proxy: bool,
    /// A PEM file of certificate authorities that are trusted beside the system's.
    pub ca_file: Option<PathBuf>,
    /// What this server shows to prove who it is.
    pub client_cert: Option<ClientCert>,
    /// The API whose connections these are. Two APIs share none, even on one server.
    pub api: Option<String>,
}

/// The PEM files of a client certificate.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct ClientCert {
    /// The certificate, followed by any intermediate authorities.
    pub cert_file: PathBuf,
    /// Its private key.
    pub key_file: PathBuf,
}
