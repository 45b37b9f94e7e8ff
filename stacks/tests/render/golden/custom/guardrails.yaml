# Rendered by chatticusctl from the environment file. Change that file, not this one.
AWSTemplateFormatVersion: "2010-09-09"
Description: Chatticus - what limits the account's spending and CI's rights. Only a person can change this stack.

Parameters:
  CliVersion:
    Type: String
    Default: 0.0.0
    Description: The chatticusctl that last changed this stack. An older one refuses to deploy over it.

Resources:
  # It has no name, because a change of address replaces it. An alert with no action is free.
  Budget:
    Type: AWS::Budgets::Budget
    Properties:
      Budget:
        BudgetType: COST
        TimeUnit: MONTHLY
        BudgetLimit:
          Unit: USD
          Amount: 30
      NotificationsWithSubscribers:
        - Notification: {NotificationType: ACTUAL, ComparisonOperator: GREATER_THAN, Threshold: 80}
          Subscribers:
            - SubscriptionType: EMAIL
              Address: "owner@example.com"
        - Notification: {NotificationType: FORECASTED, ComparisonOperator: GREATER_THAN, Threshold: 100}
          Subscribers:
            - SubscriptionType: EMAIL
              Address: "owner@example.com"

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
              - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-transcript"
              - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-live"
              - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-registry"
          - Effect: Allow
            Action: dynamodb:Query
            Resource:
              - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-transcript/index/*"
              - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-live/index/*"
              - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-registry/index/*"
          - Effect: Allow
            Action: s3:GetObject
            Resource: "arn:aws:s3:::chatticus-custom-artifacts-0f50505ca94d9d42/downloads/*"
          - Effect: Allow
            Action: [s3:DeleteObject, s3:GetObject, s3:ListBucket, s3:PutObject]
            Resource:
              - "arn:aws:s3:::chatticus-custom-attachments-3930e671029fc4b3"
              - "arn:aws:s3:::chatticus-custom-attachments-3930e671029fc4b3/*"
              - "arn:aws:s3:::chatticus-custom-tenant-*"
          - Effect: Allow
            Action: [scheduler:CreateSchedule, scheduler:DeleteSchedule]
            Resource: "arn:aws:scheduler:eu-west-1:012345678901:schedule/chatticus-custom/*"
          - Effect: Allow
            Action: iam:PassRole
            Resource: "arn:aws:iam::012345678901:role/chatticus/custom/*"
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: "arn:aws:lambda:eu-west-1:012345678901:function:chatticus-custom-api-*"
            Condition:
              StringEqualsIfExists:
                aws:ResourceTag/chatticus:environment: "custom"
          - Effect: Allow
            Action: [ecs:DescribeTasks, ecs:RunTask, ecs:StopTask, ecs:TagResource]
            Resource:
              - "arn:aws:ecs:eu-west-1:012345678901:task-definition/chatticus-custom-tenant-*"
              - "arn:aws:ecs:eu-west-1:012345678901:task/chatticus-custom/*"
          - Effect: Allow
            Action: ssm:GetParameter
            Resource: "arn:aws:ssm:eu-west-1:012345678901:parameter/chatticus/custom/secrets/*"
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
            Resource: "arn:aws:logs:eu-west-1:012345678901:log-group:/chatticus/custom/*"
          - Effect: Allow
            Action: ecr:GetAuthorizationToken
            Resource: "*"
          - Effect: Allow
            Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
            Resource:
              - "arn:aws:ecr:eu-west-1:012345678901:repository/chatticus-custom/functions"
              - "arn:aws:ecr:eu-west-1:012345678901:repository/chatticus-custom/computer"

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
              - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-artifacts/*"
              - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-data/*"
              - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-computers/*"
              - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-api/*"
              - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-edge/*"
              - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-tenant-*"
              - "arn:aws:cloudformation:us-east-1:012345678901:stack/chatticus-custom-certificate/*"
              - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-guardrails/*"
          - Effect: Allow
            Action: s3:GetObject
            Resource:
              - "arn:aws:s3:::chatticus-custom-artifacts-0f50505ca94d9d42/releases.json"
              - "arn:aws:s3:::chatticus-custom-site-fbae041ba3a3f0fe/record.json"
          - Effect: Allow
            Action: s3:ListBucket
            Resource:
              - "arn:aws:s3:::chatticus-custom-artifacts-0f50505ca94d9d42"
              - "arn:aws:s3:::chatticus-custom-site-fbae041ba3a3f0fe"
          - Effect: Allow
            Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
            Resource:
              - "arn:aws:ecr:eu-west-1:012345678901:repository/chatticus-custom/functions"
              - "arn:aws:ecr:eu-west-1:012345678901:repository/chatticus-custom/computer"

  # The account's OIDC provider for GitHub is not in this stack: there can be only one, and environments share it.
  PlanRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: "chatticus-custom-plan"
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Federated: !Sub arn:aws:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: "repo:example/household:pull_request"
      ManagedPolicyArns: [!Ref Reading]

  # It ships releases and adds tenants. The network, the domain and extra stacks are changed by a person.
  DeployRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: "chatticus-custom-deploy"
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Federated: !Sub arn:aws:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: "repo:example/household:environment:custom"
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
                  - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-artifacts/*"
                  - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-data/*"
                  - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-computers/*"
                  - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-api/*"
                  - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-edge/*"
                  - "arn:aws:cloudformation:eu-west-1:012345678901:stack/chatticus-custom-tenant-*"
              - Sid: WhyAChangeSetFailed
                Effect: Allow
                Action: cloudformation:DescribeEvents
                Resource: !Sub arn:aws:cloudformation:${AWS::Region}:${AWS::AccountId}:changeSet/chatticusctl-*
              - Sid: RolesOnlyWithinTheBoundary
                Effect: Allow
                Action: [iam:CreateRole, iam:DeleteRolePolicy, iam:PutRolePolicy]
                Resource: "arn:aws:iam::012345678901:role/chatticus/custom/*"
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
                Resource: "arn:aws:iam::012345678901:role/chatticus/custom/*"
              - Sid: RolesGoOnlyToOurServices
                Effect: Allow
                Action: iam:PassRole
                Resource: "arn:aws:iam::012345678901:role/chatticus/custom/*"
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
                Resource: "arn:aws:lambda:eu-west-1:012345678901:function:chatticus-custom-api-*"
                # A generated name is cut short, so the prefix alone could match another environment's.
                Condition:
                  StringEqualsIfExists:
                    aws:ResourceTag/chatticus:environment: "custom"
              - Sid: TableSettings
                Effect: Allow
                Action:
                  - dynamodb:Describe*
                  - dynamodb:GetResourcePolicy
                  - dynamodb:ListTagsOfResource
                  - dynamodb:TagResource
                  - dynamodb:UpdateTable
                Resource:
                  - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-transcript"
                  - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-live"
                  - "arn:aws:dynamodb:eu-west-1:012345678901:table/chatticus-custom-registry"
              - Sid: Releases
                Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource:
                  - "arn:aws:s3:::chatticus-custom-artifacts-0f50505ca94d9d42/*"
                  - "arn:aws:s3:::chatticus-custom-site-fbae041ba3a3f0fe/*"
              - Sid: ReadBucketSettings
                Effect: Allow
                Action: [s3:Get*Configuration, s3:GetBucket*, s3:ListBucket, s3:ListTagsForResource]
                Resource:
                  - "arn:aws:s3:::chatticus-custom-attachments-3930e671029fc4b3"
                  - "arn:aws:s3:::chatticus-custom-tenant-*"
                  - "arn:aws:s3:::chatticus-custom-artifacts-0f50505ca94d9d42"
                  - "arn:aws:s3:::chatticus-custom-site-fbae041ba3a3f0fe"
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
                Resource: "arn:aws:s3:::chatticus-custom-tenant-*"
              # A bucket's policy can give away its files, and no policy overrides this.
              - Sid: NoFiles
                Effect: Deny
                Action: [s3:DeleteObject*, s3:GetObject*, s3:PutObject*]
                Resource: "arn:aws:s3:::chatticus-custom-tenant-*"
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
                  - "arn:aws:ecr:eu-west-1:012345678901:repository/chatticus-custom/functions"
                  - "arn:aws:ecr:eu-west-1:012345678901:repository/chatticus-custom/computer"
              - Sid: LogGroups
                Effect: Allow
                Action:
                  - logs:CreateLogGroup
                  - logs:DeleteLogGroup
                  - logs:GetDataProtectionPolicy
                  - logs:ListTagsForResource
                  - logs:PutRetentionPolicy
                  - logs:TagResource
                Resource: "arn:aws:logs:eu-west-1:012345678901:log-group:/chatticus/custom/*"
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
                  - "arn:aws:cloudfront::012345678901:function/chatticus-custom-api-14c2529ea6aa7c69"
                  - "arn:aws:cloudfront::012345678901:function/chatticus-custom-site-fbae041ba3a3f0fe"
                  - "arn:aws:cloudfront::012345678901:function/chatticus-custom-headers-378f37b1ad0502e6"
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
                    aws:ResourceTag/chatticus:environment: "custom"
              - Sid: TaskDefinitions
                Effect: Allow
                Action: [ecs:ListTagsForResource, ecs:RegisterTaskDefinition, ecs:TagResource]
                Resource: "arn:aws:ecs:eu-west-1:012345678901:task-definition/chatticus-custom-tenant-*"
              - Sid: Schedules
                Effect: Allow
                Action: [scheduler:GetScheduleGroup, scheduler:ListTagsForResource]
                Resource: "arn:aws:scheduler:eu-west-1:012345678901:schedule-group/chatticus-custom"
              - Sid: EdgeKey
                Effect: Allow
                Action: ssm:GetParameter
                Resource: "arn:aws:ssm:eu-west-1:012345678901:parameter/chatticus/custom/edge-key"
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

Outputs:
  Boundary:
    Value: !Ref Boundary
  PlanRole:
    Value: !GetAtt PlanRole.Arn
  DeployRole:
    Value: !GetAtt DeployRole.Arn
  CliVersion:
    Value: !Ref CliVersion
  Fingerprint:
    Description: The SHA-256 of the text above. A deploy skips the stack while this and the parameters match.
    Value: "7d3792d8d87c3931eeaece048d8c7fc68822afe0972ed58bcae8f128f117344e"
