//! Fills in the defaults, and checks what no single value can.

use std::collections::{BTreeSet, HashMap};

use chatticus_protocol::identity::TenantId;
use chatticus_protocol::model::{MAX_DEPLOYED_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS, MIN_TIMEOUT_SECONDS};
use chatticus_protocol::settings::{Model, Policy, Routing, TenantSettings, Usd};
use chatticus_protocol::validated::{Invalid, is_label, suggest};
use chatticus_templates::value::Text;

use super::error::Fault;
use super::file::{self, File, Located, SiteOrFolder};
use super::*;

const FORMAT: u32 = 1;
const SANDBOX_ACCOUNT: &str = "000000000000";
const LAMBDA_BASE: &str = "public.ecr.aws/lambda/provided:al2023";
const DEFAULT_ALLOWANCE: Usd = Usd::whole(20);
const DEFAULT_COMPUTER_HOURS: u32 = 100;
/// Half of the 2,000 stacks that an account may have in a region.
const MAX_TENANTS: usize = 1000;
const MAX_EXTRA_STACKS: usize = 100;
const MAX_MODELS: usize = 32;

impl File {
    pub fn resolve(self, name: EnvironmentName) -> Result<Environment, Fault> {
        if let Some(version) = self.version.filter(|version| **version != FORMAT) {
            let cause = format!("this chatticusctl reads version {FORMAT} of the file, not {}", *version);
            return Err(version.fault(Invalid::new(cause, "upgrade chatticusctl")));
        }
        let target = self.target.unwrap_or_default();
        let (account, region) = place(target, self.account, self.region)?;
        let computer = self.computer.map(Located::into_value).unwrap_or_default();
        let size = fargate_size(FargateSize::default(), &computer.cpu, &computer.memory)?;
        let policy = computer.policy.unwrap_or_default();

        if let Some(tenant) = self.tenants.iter().flatten().find(|tenant| tenant.id == TenantId::probe()) {
            let cause = format!("the tenant id `{}` is reserved for a deploy's probe", tenant.id);
            return Err(tenant.fault(Invalid::new(cause, "choose another id")));
        }
        let models = distinct(self.models, "model", MAX_MODELS, |model| [model.name.clone()])?;
        let tenants = distinct(self.tenants, "tenant", MAX_TENANTS, |tenant| {
            // Commands take either, so no slug may be another tenant's id.
            tenant.slug.iter().map(ToString::to_string).chain([tenant.id.to_string()]).collect::<BTreeSet<_>>()
        })?;
        let extras = distinct(self.extra_stacks, "extra stack", MAX_EXTRA_STACKS, |extra| [extra.name.to_string()])?;
        let models: Vec<Model> = models.map(|written| model(written, target)).collect::<Result<_, _>>()?;
        let mut environment = Environment {
            routing: routing(self.routing, &models)?,
            compact_after_tokens: self.compact_after_tokens.map(token_budget).transpose()?,
            guardrails: guardrails(target, &region, self.guardrails)?,
            name,
            target,
            account,
            region,
            domain: self.domain,
            functions: self.functions.unwrap_or_default().resolve(target)?,
            computer: computer.resolve(target, size)?,
            site: site(self.site),
            log_retention: self.log_retention_days.unwrap_or_default(),
            models,
            tenants: tenants.map(|tenant| tenant.into_value().resolve(size, policy)).collect::<Result<_, _>>()?,
            extra_stacks: extras.map(|extra| extra.into_value().resolve()).collect::<Result<_, _>>()?,
            waivers: self.waivers.unwrap_or_default(),
        };
        let names = environment.names();
        for Tenant { settings, .. } in &mut environment.tenants {
            settings.workspace_bucket = names.workspace_bucket(&settings.id);
        }
        Ok(environment)
    }
}

fn routing(written: Option<Located<Routing>>, models: &[Model]) -> Result<Routing, Fault> {
    let Some(routing) = written else { return Ok(Routing::default()) };
    if routing.learned_percent > 100 {
        return Err(routing.fault(Invalid::new("`learned_percent` is over 100", "use a number from 0 to 100")));
    }
    let names = Vec::from_iter(models.iter().map(|model| model.name.as_str()));
    match routing.learned_ceiling.as_deref().filter(|ceiling| !names.contains(ceiling)) {
        Some(unknown) => Err(routing.fault(Invalid::not_a("the name of a model", unknown, suggest(unknown, &names)))),
        None => Ok(routing.into_value()),
    }
}

fn token_budget(tokens: Located<usize>) -> Result<usize, Fault> {
    let outside =
        || tokens.fault(Invalid::new(format!("{} tokens is not a usable budget", *tokens), "use 200 to 100000"));
    Some(*tokens).filter(|tokens| (200..=100_000).contains(tokens)).ok_or_else(outside)
}

fn place(
    target: Target,
    account: Option<Located<AccountId>>,
    region: Option<Region>,
) -> Result<(AccountId, Region), Fault> {
    let missing = |key: &str, example: &str| {
        let fix = format!("add a line such as `{key}: {example}`, or `target: sandbox` to deploy on this machine");
        Invalid::new(format!("`{key}` is missing"), fix)
    };
    match (target, account) {
        (Target::Aws, None) => Err(missing("account", "\"123456789012\"").into()),
        (Target::Aws, Some(account)) => {
            Ok((account.into_value(), region.ok_or_else(|| missing("region", "us-east-1"))?))
        }
        (Target::Sandbox | Target::Local, Some(account)) if account.as_str() != SANDBOX_ACCOUNT => Err(account
            .fault(Invalid::new(format!("`target: {target}` is not an AWS account"), "remove `account` or `target`"))),
        (Target::Sandbox | Target::Local, _) => {
            Ok((SANDBOX_ACCOUNT.parse()?, region.unwrap_or_else(Region::us_east_1)))
        }
    }
}

/// The sandbox runs functions as processes of this machine.
fn default_architecture(target: Target) -> Architecture {
    match target {
        Target::Aws => Architecture::Arm64,
        Target::Sandbox | Target::Local => Architecture::HOST,
    }
}

fn base(target: Target, reference: Option<Located<ImageReference>>, default_on_aws: Base) -> Result<Base, Fault> {
    match (target, reference) {
        (Target::Aws, None) => Ok(default_on_aws),
        (_, Some(reference)) if reference.as_str() != "scratch" => Ok(Base::Image(reference.into_value())),
        (Target::Sandbox, _) => Ok(Base::Empty),
        (Target::Local, _) => Ok(default_on_aws),
        (Target::Aws, Some(scratch)) => {
            Err(scratch.fault(Invalid::new("nothing can run on an empty base", "name an image that has glibc")))
        }
    }
}

impl file::Functions {
    fn resolve(self, target: Target) -> Result<Functions, Fault> {
        Ok(Functions {
            architecture: self.architecture.unwrap_or(default_architecture(target)),
            package: self.package.unwrap_or_default(),
            base: base(target, self.base, Base::Image(LAMBDA_BASE.parse()?))?,
        })
    }
}

impl file::Computer {
    fn resolve(self, target: Target, size: FargateSize) -> Result<Computer, Fault> {
        let base = match self.dockerfile {
            Some(dockerfile) if self.base.is_some() => {
                return Err(
                    dockerfile.fault(Invalid::new("the computer has two bases", "remove `base` or `dockerfile`"))
                );
            }
            Some(dockerfile) => Base::Dockerfile(dockerfile.into_value()),
            None => base(target, self.base, Base::OurDockerfile)?,
        };
        let is_spot = self.spot.unwrap_or(false);
        if let Some(families) =
            self.ec2_families.as_ref().filter(|families| !families.is_empty() && (is_spot || target != Target::Aws))
        {
            return Err(families.fault(Invalid::new(
                "EC2 hosts exist only on AWS, and are never Spot",
                "remove `ec2_families`, or `spot` and `target`",
            )));
        }
        Ok(Computer {
            is_spot,
            ec2_families: self.ec2_families.map(Located::into_value).unwrap_or_default(),
            architecture: self.architecture.unwrap_or(default_architecture(target)),
            base: self.enabled.unwrap_or(true).then_some(base),
            size,
            idle_stop: self.idle_stop.unwrap_or_default(),
        })
    }
}

fn fargate_size(
    inherited: FargateSize,
    cpu: &Option<Located<u32>>,
    memory: &Option<Located<u32>>,
) -> Result<FargateSize, Fault> {
    let size = match cpu {
        Some(cpu) => FargateSize::new(**cpu, None).map_err(|invalid| cpu.fault(invalid))?,
        None => inherited,
    };
    let Some(memory) = memory else { return Ok(size) };
    FargateSize::new(size.cpu(), Some(**memory)).map_err(|invalid| memory.fault(invalid))
}

fn guardrails(target: Target, region: &Region, written: Option<Located<Guardrails>>) -> Result<Guardrails, Fault> {
    match written {
        Some(guardrails) if target == Target::Sandbox && guardrails.budget.is_some() => {
            Err(guardrails.fault(Invalid::new("the sandbox has no budgets", "remove `budget` from this file")))
        }
        Some(guardrails) if !region.has_budgets() && guardrails.budget.is_some() => {
            let fix = "remove `budget`, or set it in an environment of the same account in another region";
            Err(guardrails.fault(Invalid::new(format!("CloudFormation makes no budgets in {region}"), fix)))
        }
        written => Ok(written.map(Located::into_value).unwrap_or_default()),
    }
}

fn site(written: Option<SiteOrFolder>) -> Site {
    let site = match written {
        Some(SiteOrFolder::Site(site)) => site,
        Some(SiteOrFolder::Folder(folder)) => file::Site { folder: Some(folder), ..file::Site::default() },
        None => file::Site::default(),
    };
    let is_built_in = site.folder.is_none();
    let content_security_policy = match site.content_security_policy {
        Some(policy) => SitePolicy::Own(policy),
        None if is_built_in => SitePolicy::BuiltIn,
        None => SitePolicy::None,
    };
    let single_page = site.single_page.unwrap_or(is_built_in);
    Site { folder: site.folder, serving: Serving { single_page, content_security_policy } }
}

impl file::Tenant {
    fn resolve(self, size: FargateSize, policy: Policy) -> Result<Tenant, Fault> {
        let computer = self.computer.unwrap_or_default();
        let settings = TenantSettings {
            slug: self.slug.map_or_else(|| self.id.as_str().parse(), Ok)?,
            id: self.id,
            monthly_computer_hours: self.monthly_computer_hours.unwrap_or(DEFAULT_COMPUTER_HOURS),
            owner: self.owner,
            monthly_allowance_usd: self.monthly_allowance_usd.unwrap_or(DEFAULT_ALLOWANCE),
            policy: computer.policy.unwrap_or(policy),
            workspace_bucket: String::new(),
        };
        Ok(Tenant { settings, size: fargate_size(size, &computer.cpu, &computer.memory)? })
    }
}

impl file::ExtraStack {
    fn resolve(self) -> Result<ExtraStack, Fault> {
        let parameters = self.parameters.unwrap_or_default().into_iter().map(|(name, value)| {
            Text::new(value.as_str()).map_err(|invalid| value.fault(invalid))?;
            Ok((name, value.into_value()))
        });
        Ok(ExtraStack {
            name: self.name,
            template: self.template,
            parameters: parameters.collect::<Result<_, Fault>>()?,
        })
    }
}

fn model(model: Located<Model>, target: Target) -> Result<Model, Fault> {
    if !is_label(&model.name.replace(['.', '_'], "-"), 32) {
        let fix = "use up to 32 lower-case letters, digits, dots and hyphens, such as `small`";
        return Err(model.fault(Invalid::not_a("a name for a model", &model.name, fix)));
    }
    let is_url = |url: &str| (url.starts_with("https://") || url.starts_with("http://")) && !url.contains(['@', ' ']);
    if !model.base_url.as_deref().is_none_or(is_url) {
        let fix = "write an http or https address, with no user name or password in it";
        return Err(model.fault(Invalid::new(format!("the `base_url` of `{}` is not a plain URL", model.name), fix)));
    }
    let max_timeout = if target == Target::Local { MAX_TIMEOUT_SECONDS } else { MAX_DEPLOYED_TIMEOUT_SECONDS };
    if let Some(seconds) = model.timeout_seconds.filter(|it| !(MIN_TIMEOUT_SECONDS..=max_timeout).contains(it)) {
        let cause = format!("the `timeout_seconds` of `{}` is {seconds}", model.name);
        let fix = format!(
            "use {MIN_TIMEOUT_SECONDS} to {max_timeout}. Only `target: local`, or a home worker's own model, is not \
             bound by Lambda's timeout"
        );
        return Err(model.fault(Invalid::new(cause, fix)));
    }
    Ok(model.into_value())
}

fn distinct<T, Names: IntoIterator<Item = String>>(
    list: Option<Vec<Located<T>>>,
    what: &str,
    limit: usize,
    names: impl Fn(&T) -> Names,
) -> Result<std::vec::IntoIter<Located<T>>, Fault> {
    let list = list.unwrap_or_default();
    if let Some(excess) = list.get(limit) {
        return Err(
            excess.fault(Invalid::new(format!("an environment holds at most {limit} {what}s"), "split it in two"))
        );
    }
    let mut lines = HashMap::new();
    for (item, name) in list.iter().flat_map(|item| names(item).into_iter().map(move |name| (item, name))) {
        if let Some(line) = lines.insert(name.clone(), item.line()) {
            let cause = format!("the name `{name}` is already on line {line}, for another {what}");
            return Err(item.fault(Invalid::new(cause, "remove or rename one of the two")));
        }
    }
    Ok(list.into_iter())
}
