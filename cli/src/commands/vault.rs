//! Where an environment's API keys are: in SSM, or for `dev`, in files that only their owner can reach.

use chatticus_protocol::settings::SecretName;
use chatticus_stacks::config::Target;

use crate::atomic::write_atomically;
use crate::aws::Aws;
use crate::aws::parameters::Secret;
use crate::local::Local;
use crate::project::Project;

pub enum Vault {
    Aws(Box<Aws>),
    Dev(Local),
}

impl Vault {
    pub async fn of(project: &Project) -> anyhow::Result<Self> {
        if project.environment.target == Target::Local {
            return Local::of(project).map(Self::Dev);
        }
        let aws = Aws::connect(&project.environment).await?;
        aws.check_account().await?;
        Ok(Self::Aws(aws.into()))
    }

    pub fn as_aws(&self) -> Option<&Aws> {
        match self {
            Self::Aws(aws) => Some(aws),
            Self::Dev(_) => None,
        }
    }

    pub async fn put(&self, name: &SecretName, value: &str) -> anyhow::Result<()> {
        match self {
            Self::Aws(aws) => aws.put_secret(&aws.names.secret(name.as_str()), value, true).await,
            Self::Dev(local) => write_atomically(&local.secrets().join(name.as_str()), value.as_bytes()),
        }
    }

    pub async fn get(&self, name: &str) -> anyhow::Result<Option<String>> {
        match self {
            Self::Aws(aws) => aws.secret(&aws.names.secret(name)).await,
            Self::Dev(local) => local.secret(name),
        }
    }

    /// No value is read.
    pub async fn list(&self) -> anyhow::Result<Vec<Secret>> {
        match self {
            Self::Aws(aws) => {
                let short = |secret: Secret| Secret {
                    name: secret.name.rsplit('/').next().unwrap_or_default().to_owned(),
                    ..secret
                };
                Ok(aws.secrets().await?.into_iter().map(short).collect())
            }
            Self::Dev(local) => {
                let names = crate::local::files::walk(&local.secrets(), &local.secrets())?.into_keys();
                let changed_at = |name: &str| {
                    anyhow::Ok(
                        jiff::Timestamp::try_from(local.secrets().join(name).metadata()?.modified()?)?.to_string(),
                    )
                };
                names.map(|name| Ok(Secret { changed_at: changed_at(&name)?, name })).collect()
            }
        }
    }
}
