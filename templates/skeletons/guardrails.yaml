{% extends "parts/stack.yaml" %}

{% block description %}
Description: Chatticus - what limits the account's spending and CI's rights. Only a person can change this stack.
{%- endblock %}

{% block resources %}
  {%- if let Some(budget) = budget %}
  # It has no name, because a change of address replaces it. An alert with no action is free.
  Budget:
    Type: AWS::Budgets::Budget
    Properties:
      Budget:
        BudgetType: COST
        TimeUnit: MONTHLY
        BudgetLimit:
          Unit: USD
          Amount: {{ budget.monthly_usd|yaml }}
      NotificationsWithSubscribers:
        - Notification: {NotificationType: ACTUAL, ComparisonOperator: GREATER_THAN, Threshold: 80}
          Subscribers:
            - SubscriptionType: EMAIL
              Address: {{ budget.email|yaml }}
        - Notification: {NotificationType: FORECASTED, ComparisonOperator: GREATER_THAN, Threshold: 100}
          Subscribers:
            - SubscriptionType: EMAIL
              Address: {{ budget.email|yaml }}
  {%- endif %}
  {%- if let Some(github) = github %}

  # The most that any role which CI makes or changes can do.
  Boundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:DeleteItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query, dynamodb:UpdateItem]
            Resource:
              {%- for arn in github.tables %}
              - {{ arn|yaml }}
              {%- endfor %}
          - Effect: Allow
            Action: dynamodb:Query
            Resource:
              {%- for arn in github.indexes %}
              - {{ arn|yaml }}
              {%- endfor %}
          - Effect: Allow
            Action: s3:GetObject
            Resource: {{ github.downloads|yaml }}
          - Effect: Allow
            Action: [s3:DeleteObject, s3:GetObject, s3:ListBucket, s3:PutObject]
            Resource:
              - {{ github.attachments|yaml }}
              - {{ github.attachment_objects|yaml }}
              - {{ github.workspaces|yaml }}
          - Effect: Allow
            Action: [scheduler:CreateSchedule, scheduler:DeleteSchedule]
            Resource: {{ github.schedules|yaml }}
          - Effect: Allow
            Action: iam:PassRole
            Resource: {{ github.roles|yaml }}
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: {{ github.functions|yaml }}
            Condition:
              StringEqualsIfExists:
                aws:ResourceTag/chatticus:environment: {{ github.environment|yaml }}
          - Effect: Allow
            Action: [ecs:DescribeTasks, ecs:RunTask, ecs:StopTask, ecs:TagResource]
            Resource:
              - {{ github.task_definitions|yaml }}
              - {{ github.tasks|yaml }}
          - Effect: Allow
            Action: ssm:GetParameter
            Resource: {{ github.secrets|yaml }}
          # These keys of AWS's let a role decrypt its variables and secrets, and a boundary must not stand in the way.
          - Effect: Allow
            Action: kms:Decrypt
            Resource: "*"
            Condition:
              ForAnyValue:StringEquals:
                kms:ResourceAliases: [alias/aws/lambda, alias/aws/ssm]
          - Effect: Allow
            Action: [bedrock:InvokeModelWithResponseStream, ecs:ListTasks, lambda:GetAccountSettings]
            Resource: "*"
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: {{ github.logs|yaml }}
          - Effect: Allow
            Action: ecr:GetAuthorizationToken
            Resource: "*"
          - Effect: Allow
            Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
            Resource:
              {%- for arn in github.repositories %}
              - {{ arn|yaml }}
              {%- endfor %}

  # What a plan reads. It holds no secret and nobody's data.
  Reading:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [cloudformation:DescribeStacks, cloudformation:ListStacks]
            Resource: "*"
          - Effect: Allow
            Action: [cloudformation:DescribeStackEvents, cloudformation:GetTemplate, cloudformation:ListStackResources]
            Resource:
              {%- for arn in github.readable_stacks %}
              - {{ arn|yaml }}
              {%- endfor %}
          - Effect: Allow
            Action: s3:GetObject
            Resource:
              {%- for arn in github.records %}
              - {{ arn|yaml }}
              {%- endfor %}
          - Effect: Allow
            Action: s3:ListBucket
            Resource:
              {%- for arn in github.release_buckets %}
              - {{ arn|yaml }}
              {%- endfor %}
          - Effect: Allow
            Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
            Resource:
              {%- for arn in github.repositories %}
              - {{ arn|yaml }}
              {%- endfor %}

  # The account's OIDC provider for GitHub is not in this stack: there can be only one, and environments share it.
  PlanRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: {{ github.plan_role|yaml }}
      {%- include "parts/github-trust.yaml" %}
                token.actions.githubusercontent.com:sub: {{ github.plan_subject|yaml }}
      ManagedPolicyArns: [!Ref Reading]

  # It ships releases and adds tenants. The network, the domain and extra stacks are changed by a person.
  DeployRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: {{ github.deploy_role|yaml }}
      {%- include "parts/github-trust.yaml" %}
                token.actions.githubusercontent.com:sub: {{ github.deploy_subject|yaml }}
      ManagedPolicyArns: [!Ref Reading]
      Policies:
        - PolicyName: deploy
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Stacks
                Effect: Allow
                Action:
                  - cloudformation:ContinueUpdateRollback
                  - cloudformation:CreateChangeSet
                  - cloudformation:DeleteChangeSet
                  - cloudformation:DeleteStack
                  - cloudformation:DescribeChangeSet
                  - cloudformation:DescribeEvents
                  - cloudformation:ExecuteChangeSet
                  - cloudformation:RollbackStack
                  - cloudformation:TagResource
                Resource:
                  {%- for arn in github.writable_stacks %}
                  - {{ arn|yaml }}
                  {%- endfor %}
              - Sid: WhyAChangeSetFailed
                Effect: Allow
                Action: cloudformation:DescribeEvents
                Resource: !Sub arn:aws:cloudformation:${AWS::Region}:${AWS::AccountId}:changeSet/chatticusctl-*
              - Sid: RolesOnlyWithinTheBoundary
                Effect: Allow
                Action: [iam:CreateRole, iam:DeleteRolePolicy, iam:PutRolePolicy]
                Resource: {{ github.roles|yaml }}
                Condition:
                  StringEquals:
                    iam:PermissionsBoundary: !Ref Boundary
              - Sid: RoleUpkeep
                Effect: Allow
                Action:
                  - iam:DeleteRole
                  - iam:GetRolePolicy
                  - iam:ListAttachedRolePolicies
                  - iam:ListRolePolicies
                  - iam:ListRoleTags
                  - iam:TagRole
                Resource: {{ github.roles|yaml }}
              - Sid: RolesGoOnlyToOurServices
                Effect: Allow
                Action: iam:PassRole
                Resource: {{ github.roles|yaml }}
                Condition:
                  StringEquals:
                    iam:PassedToService: [ecs-tasks.amazonaws.com, lambda.amazonaws.com]
              - Sid: Functions
                Effect: Allow
                Action:
                  - lambda:AddPermission
                  - lambda:CreateFunction
                  - lambda:CreateFunctionUrlConfig
                  - lambda:DeleteFunction
                  - lambda:DeleteFunctionCodeSigningConfig
                  - lambda:DeleteFunctionConcurrency
                  - lambda:DeleteFunctionEventInvokeConfig
                  - lambda:DeleteFunctionUrlConfig
                  - lambda:Get*
                  - lambda:InvokeFunction
                  - lambda:ListTags
                  - lambda:PutFunctionEventInvokeConfig
                  - lambda:PutFunctionRecursionConfig
                  - lambda:PutRuntimeManagementConfig
                  - lambda:RemovePermission
                  - lambda:TagResource
                  - lambda:UntagResource
                  - lambda:UpdateFunctionCode
                  - lambda:UpdateFunctionConfiguration
                  - lambda:UpdateFunctionEventInvokeConfig
                  - lambda:UpdateFunctionUrlConfig
                Resource: {{ github.functions|yaml }}
                # A generated name is cut short, so the prefix alone could match another environment's.
                Condition:
                  StringEqualsIfExists:
                    aws:ResourceTag/chatticus:environment: {{ github.environment|yaml }}
              - Sid: TableSettings
                Effect: Allow
                Action:
                  - dynamodb:Describe*
                  - dynamodb:GetResourcePolicy
                  - dynamodb:ListTagsOfResource
                  - dynamodb:TagResource
                  - dynamodb:UpdateTable
                Resource:
                  {%- for arn in github.tables %}
                  - {{ arn|yaml }}
                  {%- endfor %}
              - Sid: Releases
                Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource:
                  {%- for arn in github.release_objects %}
                  - {{ arn|yaml }}
                  {%- endfor %}
              - Sid: ReadBucketSettings
                Effect: Allow
                Action: [s3:Get*Configuration, s3:GetBucket*, s3:ListBucket, s3:ListTagsForResource]
                Resource:
                  - {{ github.attachments|yaml }}
                  - {{ github.workspaces|yaml }}
                  {%- for arn in github.release_buckets %}
                  - {{ arn|yaml }}
                  {%- endfor %}
              - Sid: NewWorkspaces
                Effect: Allow
                Action:
                  - s3:CreateBucket
                  - s3:DeleteBucketPolicy
                  - s3:PutBucketPolicy
                  - s3:PutBucketPublicAccessBlock
                  - s3:PutBucketTagging
                  - s3:PutLifecycleConfiguration
                  - s3:TagResource
                Resource: {{ github.workspaces|yaml }}
              # A bucket's policy can give away its files, and no policy overrides this.
              - Sid: NoFiles
                Effect: Deny
                Action: [s3:DeleteObject*, s3:GetObject*, s3:PutObject*]
                Resource: {{ github.workspaces|yaml }}
              - Sid: Images
                Effect: Allow
                Action:
                  - ecr:CompleteLayerUpload
                  - ecr:DescribeRepositories
                  - ecr:GetLifecyclePolicy
                  - ecr:GetRepositoryPolicy
                  - ecr:InitiateLayerUpload
                  - ecr:ListTagsForResource
                  - ecr:PutImage
                  - ecr:UploadLayerPart
                Resource:
                  {%- for arn in github.repositories %}
                  - {{ arn|yaml }}
                  {%- endfor %}
              - Sid: LogGroups
                Effect: Allow
                Action:
                  - logs:CreateLogGroup
                  - logs:DeleteLogGroup
                  - logs:GetDataProtectionPolicy
                  - logs:ListTagsForResource
                  - logs:PutRetentionPolicy
                  - logs:TagResource
                Resource: {{ github.logs|yaml }}
              - Sid: EdgeFunctions
                Effect: Allow
                Action:
                  - cloudfront:DeleteFunction
                  - cloudfront:DescribeFunction
                  - cloudfront:GetFunction
                  - cloudfront:ListTagsForResource
                  - cloudfront:PublishFunction
                  - cloudfront:TagResource
                  - cloudfront:UpdateFunction
                Resource:
                  {%- for arn in github.edge_functions %}
                  - {{ arn|yaml }}
                  {%- endfor %}
              - Sid: OurDistribution
                Effect: Allow
                Action:
                  - cloudfront:GetDistribution
                  - cloudfront:GetDistributionConfig
                  - cloudfront:ListTagsForResource
                  - cloudfront:UpdateDistribution
                Resource: !Sub arn:aws:cloudfront::${AWS::AccountId}:distribution/*
                Condition:
                  StringEquals:
                    aws:ResourceTag/chatticus:environment: {{ github.environment|yaml }}
              - Sid: TaskDefinitions
                Effect: Allow
                Action: [ecs:ListTagsForResource, ecs:RegisterTaskDefinition, ecs:TagResource]
                Resource: {{ github.task_definitions|yaml }}
              - Sid: Schedules
                Effect: Allow
                Action: [scheduler:GetScheduleGroup, scheduler:ListTagsForResource]
                Resource: {{ github.schedule_group|yaml }}
              - Sid: EdgeKey
                Effect: Allow
                Action: ssm:GetParameter
                Resource: {{ github.edge_key|yaml }}
              - Sid: WhatTakesNoResource
                Effect: Allow
                Action:
                  - cloudfront:CreateFunction
                  - cloudfront:GetOriginAccessControl
                  - ec2:Describe*
                  - ecs:DeregisterTaskDefinition
                  - ecs:DescribeClusters
                  - ecs:DescribeTaskDefinition
                  - iam:GetRole
                  - logs:DescribeIndexPolicies
                  - logs:DescribeLogGroups
                  - logs:DescribeResourcePolicies
                  - ssm:DescribeParameters
                Resource: "*"
  {%- endif %}
{%- endblock %}

{% block outputs %}
  {%- if github.is_some() %}
  Boundary:
    Value: !Ref Boundary
  PlanRole:
    Value: !GetAtt PlanRole.Arn
  DeployRole:
    Value: !GetAtt DeployRole.Arn
  {%- endif %}
{%- endblock %}
